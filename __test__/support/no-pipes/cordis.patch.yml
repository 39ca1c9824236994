- insert:
    - id: dsh-rpc-no-pipes
      name: dsh-rpc-no-pipes
