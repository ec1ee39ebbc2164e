# Two nodes on PostgreSQL. Create the Secret first: see docs/deployment.md. Apply network-policy.yaml with it.
apiVersion: v1
kind: ConfigMap
metadata: { name: firebreak, namespace: firebreak }
data:
  firebreak.yaml: |
    listen: 0.0.0.0:7700
    admin: 0.0.0.0:7701
    allowedHosts: [firebreak.firebreak.svc, firebreak-admin.firebreak.svc]
    store: ${DATABASE_URL}
    # The default follows this file's real path, which changes whenever the ConfigMap does.
    home: /var/lib/firebreak
    servers:
      billing:
        url: http://billing.tools.svc:8080/mcp
        headers: { Authorization: "Bearer ${BILLING_TOKEN}" }
        tools:
          get_*: { effect: read }
    agents:
      support:
        tools: [billing.*]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: firebreak, namespace: firebreak }
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: firebreak }
  template:
    metadata:
      labels: { app: firebreak }
    spec:
      automountServiceAccountToken: false
      # A Service called firebreak would fill the environment with FIREBREAK_ variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: firebreak }
      containers:
        - name: firebreak
          image: registry.example.com/firebreak:0.1.0
          ports:
            - { name: agents, containerPort: 7700 }
            - { name: operators, containerPort: 7701 }
          envFrom:
            - secretRef: { name: firebreak }
          startupProbe:
            httpGet: { path: /healthz, port: agents }
            periodSeconds: 2
            failureThreshold: 60
          # Not /readyz: a node that has lost the database recovers by itself, and a restart would not help.
          livenessProbe:
            httpGet: { path: /healthz, port: agents }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: agents }
            periodSeconds: 2
          lifecycle:
            # The Service must stop sending calls before the node stops taking them.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/firebreak, readOnly: true }
            - { name: state, mountPath: /var/lib/firebreak }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: firebreak } }
        - { name: state, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata: { name: firebreak, namespace: firebreak }
spec:
  selector: { app: firebreak }
  ports:
    - { name: agents, port: 7700, targetPort: agents }
---
apiVersion: v1
kind: Service
metadata: { name: firebreak-admin, namespace: firebreak }
spec:
  selector: { app: firebreak }
  ports:
    - { name: operators, port: 7701, targetPort: operators }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: firebreak, namespace: firebreak }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: firebreak }
