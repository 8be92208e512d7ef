set(hot_sources
  methods/auto/dense_block.cc
  methods/auto/history.cc
  methods/auto/metric.cc
  methods/auto/step_finder.cc
  methods/certificate.cc
  methods/objective.cc)
talweg_library(server_core
  SOURCES
    ${hot_sources}
    in_memory_worker.cc
    jobs/coordinator.cc
    jobs/job.cc
    jobs/job_inputs.cc
    jobs/model_form.cc
    loading/load_data.cc
    loading/settle_problem.cc
    methods/auto/auto_method.cc
    methods/auto/curvature_plan.cc
    methods/auto/line_search.cc
    methods/auto/standing.cc
    methods/auto/start.cc
    methods/balance.cc
    methods/classical/batches.cc
    methods/classical/classical_method.cc
    methods/classical/plan.cc
    methods/classical/step_trial.cc
    methods/classical/stepper.cc
    methods/method.cc
    rounds/job_rounds.cc
    rounds/mailbox.cc
    rounds/placement.cc
    rounds/scheduler.cc
    selection/column_moments.cc
    selection/held_out.cc
    selection/initial_point.cc
    selection/penalty_path.cc
    selection/penalty_range.cc
    selection/training.cc
    selection/warm_start.cc
  PUBLIC talweg_data talweg_job talweg_link talweg_model
  PRIVATE talweg_worker_core absl::cleanup absl::strings)
talweg_hot_sources(${hot_sources})

add_subdirectory(rpc)
talweg_program(talweg-server SOURCES main.cc LINK talweg_daemon talweg_server_rpc CLI11::CLI11)
