# A server and its workers. It needs two secrets: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - server.yaml
  - service.yaml
  - workers.yaml

labels:
  - pairs:
      app.kubernetes.io/name: talweg
    includeSelectors: true

patches:
  - path: confinement.yaml
    target:
      kind: StatefulSet|Deployment
