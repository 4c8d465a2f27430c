# A farm on Kubernetes: kubectl apply -k docker. docs/install.md says which secrets it needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mlird
labels:
  - pairs: {app.kubernetes.io/name: mlird}
    includeTemplates: true
resources:
  - kubernetes/namespace.yaml
  - kubernetes/server.yaml
  - kubernetes/proxy.yaml
  - kubernetes/redis.yaml
  - kubernetes/network.yaml
configMapGenerator:
  - name: mlird-proxy
    files: [haproxy.cfg]
images:
  # Add newName with the place that you pushed the image to.
  - name: mlird
    newTag: 0.1.0
