password: ((password))
authority: ((authority))
server: ((server))
signing: ((signing))
login: ((login))
variables:
- {name: password, type: password}
- {name: authority, type: certificate, options: {is_ca: true, common_name: Test CA, key_length: 2048}}
- {name: server, type: certificate, options: {ca: authority, common_name: shop.test, key_length: 2048}}
- {name: signing, type: rsa}
- {name: login, type: ssh}
