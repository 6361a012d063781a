format: 1
rules:
  - when: 'run `sleep (\d+)`'
    steps: [{shell: {run: sleep 1}}, {say: done}]
