# An invented CRD with one field for each OpenAPI feature that real ones use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.messaging.example.com
spec:
  group: messaging.example.com
  scope: Namespaced
  names: { kind: Queue, plural: queues }
  versions:
    - name: v1alpha1
      served: false
      storage: false
      schema:
        openAPIV3Schema: { type: object, properties: { spec: { type: object } } }
    - name: v1beta1
      served: true
      storage: false
      deprecated: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: { type: integer }
                legacy: { type: string }
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            metadata:
              type: object
              properties:
                name: { type: string, maxLength: 63 }
            spec:
              type: object
              required: [size, mode]
              x-kubernetes-validations:
                - rule: self.mode != 'lifo' || !has(self.batch)
                  message: a lifo queue takes no batch
                - rule: "!has(self.ratio) || self.ratio < 1000.0"
                - rule: "!has(self.__namespace__) || !has(self.dead__dash__letter)"
                - rule: "!has(self.ports) || self.ports.all(p, self.ports.exists_one(q, q.port == p.port))"
              properties:
                size: { type: integer, minimum: 0, maximum: 100 }
                mode: { type: string, enum: [fifo, lifo], default: fifo }
                ratio: { type: number, minimum: 0, exclusiveMinimum: true }
                batch: { type: integer, multipleOf: 5 }
                port:
                  x-kubernetes-int-or-string: true
                  anyOf: [{ type: integer }, { type: string }]
                  pattern: ^[a-z]+$
                namespace: { type: string }
                dead-letter:
                  type: string
                  maxLength: 63
                  x-kubernetes-validations:
                    - rule: self.matches('^[[:lower:]]+$')
                    - rule: self == oldSelf
                note: { type: string, nullable: true, maxLength: 1 }
                level: { type: string, nullable: true, enum: [low, high] }
                method: { type: string, pattern: "^(?i)(get|(?P<other>web))$" }
                word: { type: string, pattern: "^[[:alpha:]]+\\z" }
                letters: { type: string, pattern: "^\\p{L}+$" }
                tags: { type: array, items: { type: string }, x-kubernetes-list-type: set }
                ports:
                  type: array
                  maxItems: 2
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port, protocol]
                  items:
                    type: object
                    required: [port]
                    properties:
                      port: { type: integer }
                      protocol: { type: string, default: TCP, enum: [TCP, UDP] }
                limits: { type: object, maxProperties: 1, additionalProperties: { type: integer } }
                weights: { type: object, additionalProperties: { type: integer, default: 1 } }
                opaque: { type: object }
                anything: { x-kubernetes-preserve-unknown-fields: true }
                tuning:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    prefetch: { type: object, properties: { count: { type: integer } } }
                template:
                  type: object
                  x-kubernetes-embedded-resource: true
                  x-kubernetes-preserve-unknown-fields: true
                retry:
                  type: object
                  default: { times: 2 }
                  required: [times]
                  properties:
                    times: { type: integer, default: 3 }
                store:
                  type: object
                  oneOf: [{ required: [disk] }, { required: [memory] }]
                  properties:
                    disk: { type: string }
                    memory: { type: boolean }
                auth:
                  type: object
                  not: { required: [token, password] }
                  properties:
                    token: { type: string }
                    password: { type: string }
