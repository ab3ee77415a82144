# One preview environment, beside its Deployment "web" and its StatefulSet "db". See ../previews.yaml.
# The database needs a readiness probe that runs `pg_isready -h 127.0.0.1`: PostgreSQL accepts
# connections before it can answer queries.
apiVersion: v1
kind: Namespace
metadata:
  name: pr-123
  annotations:
    rouse/scale.retention: 30m
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  namespace: pr-123
  annotations:
    rouse/needs: "[db]"
spec:
  ingressClassName: rouse
  rules:
    - host: pr-123.preview.example.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: pr-123}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 3000}]
---
apiVersion: v1
kind: Service
metadata: {name: db, namespace: pr-123}
spec:
  selector: {app: db}
  ports: [{name: postgres, port: 5432}]
