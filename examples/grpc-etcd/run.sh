#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
conda_package etcd-3.3 etcd=3.3
conda_package etcd-3.4 etcd=3.4.16
conda_package grpcurl grpcurl=1.9.3
export PATH=$programs/grpcurl/bin:$PATH
gate "$examples/grpc-etcd" --product-root "$programs" --golden etcd-3.3 --candidate etcd-3.4
