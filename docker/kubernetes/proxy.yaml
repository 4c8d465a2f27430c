apiVersion: apps/v1
kind: Deployment
metadata:
  name: mlird-proxy
spec:
  # Two proxies may number the servers differently. A result is then a hit through Redis, but a
  # client that asks each server in turn could miss one.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: proxy}
  template:
    metadata:
      labels: {app.kubernetes.io/component: proxy}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 660
      securityContext:
        runAsNonRoot: true
        runAsUser: 99
        fsGroup: 99
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: proxy
          image: haproxy:2.6
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            # In full, because HAProxy's resolver tries no search domains.
            - {name: MLIRD_FARM_SERVICE, value: mlird-server.$(NAMESPACE).svc.cluster.local}
            - {name: MLIRD_FARM_TLS_PEM, value: /etc/mlird/proxy.pem}
          ports:
            - {name: grpc, containerPort: 7433}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          readinessProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 5
          livenessProbe:
            tcpSocket: {port: grpc}
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /usr/local/etc/haproxy, readOnly: true}
            - {name: tls, mountPath: /etc/mlird, readOnly: true}
      volumes:
        - name: config
          configMap: {name: mlird-proxy}
        - name: tls
          secret: {secretName: mlird-tls, defaultMode: 0440}
---
# Where clients connect.
apiVersion: v1
kind: Service
metadata:
  name: mlird
spec:
  selector: {app.kubernetes.io/component: proxy}
  ports:
    - {name: grpc, port: 7433}
