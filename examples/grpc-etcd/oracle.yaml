binaries:
  etcd-3.3: {command: ["{{root}}/etcd-3.3/bin/etcd"]}
  etcd-3.4: {command: ["{{root}}/etcd-3.4/bin/etcd"]}
services:
  default:
    args:
      - --data-dir=data
      - --listen-client-urls=http://127.0.0.1:{{port}}
      - --advertise-client-urls=http://127.0.0.1:{{port}}
      - --listen-peer-urls=http://127.0.0.1:{{port.peer}}
      - --initial-advertise-peer-urls=http://127.0.0.1:{{port.peer}}
      - --initial-cluster=default=http://127.0.0.1:{{port.peer}}
    ready: {get: /health}
    shared: true
    ignore_files: [data]
