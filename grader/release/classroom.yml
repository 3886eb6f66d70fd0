# GitHub Classroom reads points only from a workflow and a job with these names.
name: Autograding Tests
on: [push, workflow_dispatch, repository_dispatch]
permissions:
  contents: read
concurrency:
  group: $${{ github.workflow }}-$${{ github.ref }}
  cancel-in-progress: true
jobs:
  run-autograding-tests:
    if: github.actor != 'github-classroom[bot]'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: $python
          cache: pip
          cache-dependency-path: $engine/pyproject.toml
      - name: Install the grader
        run: python -P -m pip install --quiet ./$engine
      - name: Run the public checks
        run: python -P -m grader.release.workflow $language
