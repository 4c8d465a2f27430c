# Behind the proxy nothing is encrypted, and whoever can write to Redis can forge a result.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mlird-server
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: server}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: proxy}
      ports: [{port: grpc}]
    # For the proxy's checks and for Prometheus, in whichever namespace it is.
    - from: [{namespaceSelector: {}}]
      ports: [{port: metrics}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mlird-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: redis}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: server}
      ports: [{port: redis}]
