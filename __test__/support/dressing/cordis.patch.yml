- insert:
    - id: dsh-rpc-dressing
      name: dsh-rpc-dressing
# The bridge must not start before the host is dressed.
- id: dsh-rpc-bridge
  inject: [dressed]
