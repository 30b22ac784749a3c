name: everynode plan
description: Shows what a pull request would do to DaemonSet coverage, in one comment, and fails if it would lose nodes.

inputs:
  files:
    description: Rendered manifests, Terraform's JSON or an eksctl ClusterConfig. One file or folder on each line.
    required: true
  base:
    description: The same manifests as the base branch has them, one on each line. Without it, no deletion is found.
  namespace:
    description: The namespace of the manifests that name none.
  config:
    description: A settings file, in place of the repository's everynode.yaml.
  dump:
    description: A dump to plan against, in place of the cluster of the job's kubeconfig.
  name:
    description: Tells apart the comments of several plans on one pull request.
    default: plan
  token:
    description: A token that may comment on the pull request.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - uses: actions/setup-node@v5
      with:
        node-version: 24
        package-manager-cache: false
    - name: Install everynode
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm ci --include=dev --ignore-scripts --no-audit --no-fund
    - name: Plan
      shell: bash
      run: node "$GITHUB_ACTION_PATH/bin/action.ts"
      env:
        INPUT_FILES: ${{ inputs.files }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_DUMP: ${{ inputs.dump }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_TOKEN: ${{ inputs.token }}
