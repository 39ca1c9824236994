- insert:
    - id: dsh-rpc-bridge
      name: "@punchact/dsh-rpc-agent"
      config: {}
