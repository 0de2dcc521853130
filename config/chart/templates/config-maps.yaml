{{- range $name, $data := .Values.configMaps }}
---
apiVersion: v1
kind: ConfigMap
{{ include "bellows.metadata" (dict "root" $ "component" "autoscaler" "name" $name) }}
data:
  {{- range $key, $value := $data }}
  {{- /* toString would write a million as 1e+06. */}}
  {{ quote $key }}: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
  {{- end }}
{{- end }}
