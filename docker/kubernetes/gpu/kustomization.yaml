resources: [../cpu]
images:
  - name: cutaway
    newTag: 0.1.0-cuda
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: cutaway
      spec:
        template:
          spec:
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - name: cutaway
                env: [{name: CUTAWAY_DEVICE, value: cuda}]
                resources:
                  requests: {cpu: "4", memory: 6Gi}
                  limits: {cpu: "4", memory: 8Gi, nvidia.com/gpu: 1}
