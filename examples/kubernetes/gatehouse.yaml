# Three replicas on a PostgreSQL database of yours. It needs the Secret that docs/guides/replicas.md makes.
# Replace the image, mcp.example.com, the ingress class and the range of trusted proxies.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gatehouse
data:
  gatehouse.json: |
    {
      "publicUrl": "https://mcp.example.com",
      "trustedProxies": ["10.244.0.0/16"],
      "mcpServers": {},
      "webhooks": {}
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gatehouse
spec:
  replicas: 3
  selector:
    matchLabels: { app: gatehouse }
  template:
    metadata:
      labels: { app: gatehouse }
    spec:
      # The Service would otherwise set GATEHOUSE_PORT, to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # 5 s to leave the balancer, and 30 s for calls in flight.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: gatehouse }
      containers:
        - name: gatehouse
          image: example.com/gatehouse:0.1.0
          env:
            - { name: GATEHOUSE_CONFIG, value: /etc/gatehouse/gatehouse.json }
          envFrom:
            - secretRef: { name: gatehouse }
          ports:
            - { name: http, containerPort: 8414 }
          # Not /readyz, which fails while the database is down: a restart would not mend that.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/gatehouse, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: gatehouse } }
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gatehouse
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: gatehouse }
---
apiVersion: v1
kind: Service
metadata:
  name: gatehouse
spec:
  selector: { app: gatehouse }
  ports:
    - { name: http, port: 80, targetPort: http }
---
# Your controller must pass WebSockets, leave responses unbuffered and take bodies of 25 MiB.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: gatehouse
spec:
  ingressClassName: traefik
  tls:
    - { hosts: [mcp.example.com], secretName: gatehouse-tls }
  rules:
    - host: mcp.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: gatehouse
                port: { name: http }
