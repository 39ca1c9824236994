- insert:
    - id: dsh-rpc-probe
      name: dsh-rpc-probe
