set(hot_sources
  shards/compaction.cc
  shards/gathered_rows.cc
  shards/kernels.cc
  shards/key_codes.cc
  shards/labels.cc
  shards/number_columns.cc
  shards/row_kernels.cc
  shards/shard_binder.cc
  shards/shard_builder.cc
  tasks/ascent.cc
  tasks/batch_gradient.cc
  tasks/coupled_rows.cc
  tasks/curvature_blocks.cc
  tasks/curvature_terms.cc
  tasks/dual_sums.cc
  tasks/resting_rows.cc
  tasks/find_fields.cc
  tasks/sketcher.cc
  tasks/sweep.cc)
talweg_library(worker_core
  SOURCES
    ${hot_sources}
    cache/cache_entry.cc
    cache/cache_folder.cc
    cache/shard_cache.cc
    job_shards.cc
    order_checks.cc
    resources.cc
    run_task.cc
    shards/loader.cc
    shards/narrowed_shards.cc
    shards/parsed_shard.cc
    shards/shard.cc
    shards/split_shard.cc
    storage/block_file.cc
    storage/kept_block.cc
    storage/load_gate.cc
    storage/memory_budget.cc
    tasks/batch.cc
    tasks/census.cc
    tasks/footprint.cc
    tasks/local_steps.cc
    tasks/score.cc
    tasks/survey.cc
    tasks/tiling.cc
    worker.cc
  PUBLIC talweg_data talweg_link absl::flat_hash_map
  PRIVATE talweg_model talweg_simd absl::cleanup absl::node_hash_map absl::strings)
talweg_hot_sources(${hot_sources})
talweg_written_out_vectors(shards/kernels.cc shards/row_kernels.cc)

add_subdirectory(files)
add_subdirectory(rpc)
talweg_program(talweg-worker
  SOURCES main.cc
  LINK talweg_huge_pages talweg_daemon talweg_monitoring talweg_worker_rpc CLI11::CLI11)
