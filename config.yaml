# Every study, by name. A name is also a Snakemake target and a folder under results/.
studies:

  # Five points on a line: one task has many optima, a second task leaves one. See docs/studies/connect_the_dots.md.
  connect_the_dots:
    data:
      x: [-1.5, -1.0, 0.0, 0.2, 2.0]
      y: [0.7, -0.5, -0.5, 0.5, 0.2]
      lam: 1.0e-5
      seed: 0               # draws the second task
    train:
      width: 20
      seeds: 12
      steps: 300000
      lr: 3.0e-3
      final_lr: 1.0e-5
      gain: 1.0
      optimizer: adam
      batch_size: null
      precision: 32
      device: cpu
      cases: {}             # overrides for one_task, two_tasks, aligned, one_task_bias or two_tasks_bias
    verify:
      tol: 1.0e-8           # the gap to which each problem is solved
      trained_tol: 1.0e-2   # the gap within which a trained network counts as optimal
      effort: 1.0
    noise:                  # test risk on noisy samples of sin(πx)
      sizes: [8, 16, 32, 64, 128, 256, 512]
      sigma: 0.3
      draws: 100
      seed: 0
    census:                 # second tasks put through the exact uniqueness test
      draws: 1000
      seed: 0
