apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: talweg-server
spec:
  # A second replica would be a second cluster, with jobs of its own.
  replicas: 1
  serviceName: talweg-server
  selector:
    matchLabels:
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/component: server
    spec:
      terminationGracePeriodSeconds: 15
      containers:
        - name: server
          image: talweg
          imagePullPolicy: IfNotPresent
          command: [talweg-server]
          args:
            - --listen=0.0.0.0:7070
            - --metrics-listen=0.0.0.0:9070
            - --credentials=/credentials/server.credentials
            - --state-dir=/var/lib/talweg
            - --threads=$(CPUS)
          env:
            - name: CPUS
              valueFrom:
                resourceFieldRef:
                  resource: requests.cpu
          ports:
            - name: grpc
              containerPort: 7070
            - name: metrics
              containerPort: 9070
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
            limits:
              memory: 2Gi
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 600
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - name: state
              mountPath: /var/lib/talweg
            - name: credentials
              mountPath: /credentials
              readOnly: true
      volumes:
        - name: credentials
          secret:
            secretName: talweg-server
            defaultMode: 0440
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
