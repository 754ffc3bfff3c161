# boshpack job render cloud-provider --props examples/cloud-provider.yml
cloud-provider:
  type: openstack
cloud-config:
  Global:
    auth-url: https://keystone.example.com/v3
