#!/usr/bin/env bash
# Compiles one file with grpcurl, on a server without TLS: grpcurl.sh HOST:PORT FILE
# The server describes its protocol by reflection. In JSON, a `bytes` field is base64.
set -euo pipefail

grpcurl -plaintext -d @ "$1" mlird.v1.CompileService/Compile <<JSON
{"job": {"input": "$(base64 -w0 <"$2")", "pipeline": "builtin.module(canonicalize,cse)"}}
JSON
