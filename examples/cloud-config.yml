# The least that kubernetes.yml needs from a cloud config, for rendering it with no director.
azs:
- {name: z1}
- {name: z2}
- {name: z3}

vm_types:
- {name: default}

networks:
- name: default
  type: manual
  subnets:
  - range: 10.0.0.0/24
    gateway: 10.0.0.1
    azs: [z1, z2, z3]

compilation: {workers: 2, az: z1, vm_type: default, network: default}
