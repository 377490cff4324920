version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
  settings:
    # The table of docs/architecture.md. Any package may also import the helpers and the plain data.
    # Tests are left out: one of a stage needs the store, to run the SQL.
    depguard:
      rules:
        lib:
          list-mode: lax
          files: ["${base-path}/internal/lib/**", "!$test"]
          deny: &rest [{pkg: assay/, desc: "imports run one way: see docs/architecture.md"}]
          allow: [&lib assay/internal/lib/]
        unlisted:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!${base-path}/cmd/assay/**"
            - "!${base-path}/cmd/selfbench/**"
            - "!${base-path}/cue/**"
            - "!${base-path}/pipeline/*.go"
            - "!${base-path}/pipeline/internal/inputs/**"
            - "!${base-path}/pipeline/internal/planner/**"
            - "!${base-path}/pipeline/internal/dispatch/**"
            - "!${base-path}/pipeline/internal/replay/**"
            - "!${base-path}/stages/**"
            - "!${base-path}/artifacts/*.go"
            - "!${base-path}/artifacts/internal/audit/**"
            - "!${base-path}/artifacts/internal/report/**"
            - "!${base-path}/internal/view/**"
            - "!${base-path}/internal/rig/**"
            - "!${base-path}/internal/deploy/**"
            - "!${base-path}/internal/traffic/**"
            - "!${base-path}/internal/batch/**"
          deny: *rest
          allow: [*lib, &spec assay/internal/spec, &row assay/internal/row, &request assay/internal/request]
        cmd-assay:
          list-mode: lax
          files: ["${base-path}/cmd/assay/**", "!$test"]
          deny: *rest
          allow:
            - *lib
            - *spec
            - *row
            - *request
            - assay/cmd/assay/
            - assay/pipeline
            - assay/artifacts
            - assay/cue
            - assay/stages
            - assay/internal/view
            - assay/internal/result
            - assay/internal/demand
            - assay/internal/importer
            - assay/internal/sim
            - assay/internal/traffic/workload
            - assay/internal/deploy/endpoint
            - assay/internal/batch
        cmd-selfbench:
          list-mode: lax
          files: ["${base-path}/cmd/selfbench/**", "!$test"]
          deny: *rest
          allow: [*lib, *spec, *row, *request, assay/cmd/selfbench/, assay/internal/importer, assay/internal/deploy/telemetry]
        cue:
          list-mode: lax
          files: ["${base-path}/cue/**", "!$test"]
          deny: *rest
          allow: [*lib, *spec, *row, *request, assay/internal/deploy, assay/internal/batch, assay/internal/traffic/protocol]
        pipeline:
          list-mode: lax
          files: ["${base-path}/pipeline/*.go", "!$test"]
          deny: *rest
          allow:
            - *lib
            - *spec
            - *row
            - *request
            - assay/pipeline/
            - assay/cue
            - assay/artifacts
            - assay/stages
            - assay/internal/batch
            - assay/internal/deploy
            - assay/internal/traffic
            - assay/internal/importer
            - assay/internal/quality
            - assay/internal/record
            - assay/internal/result
            - assay/internal/rig
        inputs:
          list-mode: lax
          files: ["${base-path}/pipeline/internal/inputs/**", "!$test"]
          deny: *rest
          allow: [*lib, *spec, *row, *request, assay/internal/traffic/workload, assay/internal/traffic/protocol, assay/internal/quality]
        planner:
          list-mode: lax
          files: ["${base-path}/pipeline/internal/planner/**", "!$test"]
          deny: *rest
          allow: [*lib, *spec, *row, *request, assay/internal/race, assay/internal/result]
        dispatch:
          list-mode: lax
          files: ["${base-path}/pipeline/internal/dispatch/**", "!$test"]
          deny: *rest
          allow:
            - *lib
            - *spec
            - *row
            - *request
            - assay/pipeline/internal/planner
            - assay/stages
            - assay/internal/race
            - assay/internal/rig
            - assay/internal/batch
            - assay/internal/record
            - assay/internal/result
        replay:
          list-mode: lax
          files: ["${base-path}/pipeline/internal/replay/**", "!$test"]
          deny: *rest
          allow: [*lib, *spec, *row, *request, assay/stages, assay/internal/rig, assay/internal/deploy, assay/internal/record, assay/internal/result]
        stages:
          list-mode: lax
          files: ["${base-path}/stages/**", "!$test"]
          deny: *rest
          allow:
            - *lib
            - *spec
            - *row
            - *request
            - assay/internal/rig
            - assay/internal/record
            - assay/internal/result
            - assay/internal/quality
            - assay/internal/race
            - assay/internal/traffic/load
        artifacts:
          list-mode: lax
          files: ["${base-path}/artifacts/*.go", "!$test"]
          deny: *rest
          allow:
            - *lib
            - *spec
            - *row
            - *request
            - assay/artifacts/
            - assay/internal/record
            - assay/internal/result
            - assay/internal/view
        audit:
          list-mode: lax
          files: ["${base-path}/artifacts/internal/audit/**", "!$test"]
          deny: *rest
          allow:
            - *lib
            - *spec
            - *row
            - *request
            - assay/artifacts/internal/layout
            - assay/artifacts/internal/storage
            - assay/artifacts/internal/bag
            - assay/artifacts/internal/duck
            - assay/artifacts/internal/columnar
            - assay/artifacts/internal/signers
            - assay/internal/quality
        report:
          list-mode: lax
          files: ["${base-path}/artifacts/internal/report/**", "!$test"]
          deny: *rest
          allow: [*lib, *spec, *row, *request, assay/artifacts/internal/report/, assay/internal/view]
        view:
          list-mode: lax
          files: ["${base-path}/internal/view/**", "!$test"]
          deny: *rest
          allow: [*lib, *spec, *row, *request, assay/internal/view/, assay/internal/result]
        rig:
          list-mode: lax
          files: ["${base-path}/internal/rig/**", "!$test"]
          deny: *rest
          allow:
            - *lib
            - *spec
            - *row
            - *request
            - assay/internal/deploy
            - assay/internal/traffic
            - assay/internal/record
            - assay/internal/quality
        deploy:
          list-mode: lax
          files: ["${base-path}/internal/deploy/**", "!$test"]
          deny: *rest
          allow: [*lib, *spec, *row, *request, assay/internal/deploy]
        traffic:
          list-mode: lax
          files: ["${base-path}/internal/traffic/**", "!$test"]
          deny: *rest
          allow: [*lib, *spec, *row, *request, assay/internal/traffic]
        batch:
          list-mode: lax
          files: ["${base-path}/internal/batch/**", "!$test"]
          deny: *rest
          allow: [*lib, *spec, *row, *request, assay/internal/batch, assay/internal/record]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
