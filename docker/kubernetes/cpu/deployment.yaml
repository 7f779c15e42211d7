apiVersion: apps/v1
kind: Deployment
metadata:
  name: cutaway
spec:
  selector:
    matchLabels: {app: cutaway}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: cutaway}
    spec:
      automountServiceAccountToken: false
      # A service named cutaway would otherwise set CUTAWAY_PORT to a URL.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 120
      containers:
        - name: cutaway
          image: cutaway
          ports: [{name: http, containerPort: 8000}]
          envFrom:
            - secretRef: {name: cutaway, optional: true}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 4Gi}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          lifecycle:
            # Keep listening until the service has stopped sending requests here.
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: scratch, mountPath: /tmp}]
      volumes: [{name: scratch, emptyDir: {}}]
