apiVersion: v1
kind: Service
metadata:
  name: cutaway
spec:
  selector: {app: cutaway}
  ports: [{name: http, port: 80, targetPort: http}]
