// Saves fixtures as model.onnx, and puts them through the real program.
#ifndef KILN_TESTS_ONNX_MODELS_H
#define KILN_TESTS_ONNX_MODELS_H

#include "tests/onnx/notation.h"
#include "tests/support/process.h"

Fixture model_of(const char *text);
void save_model(const Fixture *fixture);
void save_array(const char *path, const Array *array);

// Runs the model on its inputs' arrays into out/. The option may be NULL.
Outcome run_model(const Fixture *fixture, const char *option);

// The same through a dump, so that the function is a library's, which cannot bind what it is given.
Outcome run_as_built(const Fixture *fixture, const char *option);

Array saved_result(const char *name);

// Expects a run to give the arrays of the model's outputs. `title` is for messages.
void expect_results(const Fixture *fixture, const char *option, const char *title);
void expect_outcome(const Fixture *fixture, Outcome outcome, const char *title);

// What `kiln check` says of a model that it must refuse.
const char *refusal_of(const Fixture *fixture);

// The tests in files.c.
void stored_tensors_take_every_form(void);
void damaged_tensors_are_refused(void);
void external_data_stays_in_the_folder(void);
void external_data_may_be_linked_with_the_model(void);
void truncated_files_are_refused(void);
void deep_nesting_is_refused(void);
void functions_have_defaults_and_overloads(void);

// Those in sizes.c.
void open_sizes_of_one_broadcast(void);
void sizes_that_do_not_broadcast_fail_the_call(void);
void the_usual_sizes_have_a_body_of_their_own(void);
void sizes_that_cannot_differ_need_one_body(void);
void run_binds_sizes_that_a_library_would_refuse(void);
void scales_keep_sizes_open(void);
void placeholders_tie_no_axes_together(void);
void a_stale_shape_is_a_warning(void);

// Those in data_sizes.c.
void sizes_come_from_inputs(void);
void sizes_from_inputs_are_checked(void);
void all_bindings_are_named_at_once(void);

// Those in loops.c.
void loops_run_at_run_time(void);
void recurrent_layers_take_any_length(void);
void loops_whose_rounds_differ_are_written_out(void);
void scan_outputs_without_a_bound_have_the_capacity(void);
void constant_weights_are_packed_outside_the_steps(void);

// Those in caches.c.
void a_concatenation_extends_its_cache(void);
void grouped_queries_extend_their_caches(void);
void grouped_queries_read_the_cache_where_it_is(void);

// Those in random.c.
void random_numbers_have_their_distributions(void);
void the_seed_is_an_argument(void);

#endif
