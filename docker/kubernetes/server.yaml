apiVersion: apps/v1
kind: Deployment
metadata:
  name: mlird-server
spec:
  # No replicas here: each apply would undo what the autoscaler chose.
  selector:
    matchLabels: {app.kubernetes.io/component: server}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/component: server}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9433"}
    spec:
      automountServiceAccountToken: false
      # The variables that it would set, such as MLIRD_PORT, have the prefix of mlird's own.
      enableServiceLinks: false
      # Longer than --timeout, so that a server that is told to stop can finish its jobs.
      terminationGracePeriodSeconds: 660
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: mlird
          args:
            - --listen=0.0.0.0:7433
            - --metrics=0.0.0.0:9433
            # TLS ends at the proxy, and network.yaml lets nobody else in.
            - --insecure
            - --tokens=/etc/mlird/tokens
            - --redis=mlird-redis:6379
            - --cache-size=10G
            # The server would count the node's cores. Four jobs of this size, and the queue, fit in
            # the memory below, so that a job meets its own limit before the pod meets the kernel's.
            # There, Kubernetes 1.28 and later kill the server too, with all its jobs.
            - --jobs=4
            - --memory=2G
            - --max-queue-bytes=1G
            - --timeout=10m
          ports:
            - {name: grpc, containerPort: 7433}
            - {name: metrics, containerPort: 9433}
          resources:
            requests: {cpu: "4", memory: 12Gi, ephemeral-storage: 12Gi}
            limits: {memory: 12Gi}
          startupProbe:
            grpc: {port: 7433}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            grpc: {port: 7433}
            periodSeconds: 5
            timeoutSeconds: 3
          # Not gRPC's check, which also fails for a server that is finishing its jobs.
          livenessProbe:
            httpGet: {port: metrics, path: /metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/mlird}
            - {name: tokens, mountPath: /etc/mlird, readOnly: true}
      volumes:
        - name: state
          emptyDir: {}
        - name: tokens
          secret: {secretName: mlird-tokens, defaultMode: 0440}
---
# One DNS record for each ready server, from which the proxy learns them.
apiVersion: v1
kind: Service
metadata:
  name: mlird-server
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: server}
  ports:
    - {name: grpc, port: 7433}
    - {name: metrics, port: 9433}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: mlird-server
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: mlird-server}
  minReplicas: 2
  # With the quarter more that a rollout adds, this is within the proxy's MLIRD_FARM_SIZE of 32.
  maxReplicas: 24
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    # Builds come in bursts, and a server that leaves takes its disk cache and its crashes along.
    scaleDown: {stabilizationWindowSeconds: 900}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mlird-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: server}
