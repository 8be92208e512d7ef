apiVersion: apps/v1
kind: Deployment
metadata:
  name: talweg-worker
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
    spec:
      terminationGracePeriodSeconds: 15
      containers:
        - name: worker
          image: talweg
          imagePullPolicy: IfNotPresent
          command: [talweg-worker]
          args:
            - --server=talweg-server:7070
            - --metrics-listen=0.0.0.0:9070
            - --credentials=/credentials/worker.credentials
            - --state-dir=/var/lib/talweg
            - --threads=$(CPUS)
            - --cache-size=16G
          env:
            # A limit on CPU would stall every round, so the request sets the number of threads.
            - name: CPUS
              valueFrom:
                resourceFieldRef:
                  resource: requests.cpu
          ports:
            - name: metrics
              containerPort: 9070
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
              ephemeral-storage: 20Gi
            limits:
              # --memory defaults to 80% of this, which leaves the kernel room for files.
              memory: 4Gi
          # Ready while it is joined to the server.
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          # Not /healthz: restarting a worker does not bring its server back.
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - name: cache
              mountPath: /var/lib/talweg
            - name: credentials
              mountPath: /credentials
              readOnly: true
      volumes:
        - name: cache
          emptyDir:
            sizeLimit: 20Gi
        - name: credentials
          secret:
            secretName: talweg-worker
            defaultMode: 0440
