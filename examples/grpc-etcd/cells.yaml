cells:
  - id: "{{call.id}}"
    service: default
    needs: [grpcurl]
    files: {etcd.proto: {from: fixtures/etcd.proto}}
    exec:
      run: grpcurl -plaintext -proto etcd.proto -d {{call.request}} 127.0.0.1:{{port}} etcdserverpb.{{call.method}}
    expect: {status: "{{call.status}}"}         # grpcurl exits with 64 plus the call's status code
    matrix:
      call:
        - {id: kv|put, method: KV/Put, request: {key: tea, value: green}, status: 0}
        - {id: kv|replace, method: KV/Put, request: {key: tea, value: black, prev_kv: true}, status: 0}
        - {id: kv|earlier-revision, method: KV/Range, request: {key: tea, revision: 2}, status: 0}
        - {id: kv|future-revision, method: KV/Range, request: {key: tea, revision: 99}, status: 75}
        - {id: kv|no-key, method: KV/Put, request: {value: lost}, status: 67}
        - {id: lease|grant, method: Lease/LeaseGrant, request: {ID: 7, TTL: 600}, status: 0}
        - {id: cluster|promote, method: Cluster/MemberPromote, request: {ID: 1}, status: 76}
