pre-start:
# Otherwise a key that does not fit would show only as kubelets that wait.
- command:
    once: true
    run:
    - sh
    - -c
    - |
      key=$(openssl pkey -in "$0" -pubout) && [ "$key" = "$(openssl x509 -in "$0" -noout -pubkey)" ] ||
        { echo "authority.private_key is not the key of authority.certificate" && exit 1; }
    - /var/vcap/jobs/node-signer/config/authority.pem
