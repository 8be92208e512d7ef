# Not headless: an address that outlives the pod spares workers the wait for a DNS cache.
apiVersion: v1
kind: Service
metadata:
  name: talweg-server
spec:
  selector:
    app.kubernetes.io/component: server
  ports:
    - name: grpc
      port: 7070
      targetPort: grpc
