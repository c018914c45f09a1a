// The tests of this program that have files of their own.
#ifndef KILN_TESTS_LANGUAGE_TOPICS_H
#define KILN_TESTS_LANGUAGE_TOPICS_H

// calls.c
void calls_bind_their_arguments(void);
void calls_update_inouts(void);

// complex.c
void complex_arithmetic_follows_numpy(void);
void complex_tensors_move_and_store(void);
void fourier_functions_follow_numpy(void);

// loops.c
void loops_carry_values(void);
void loops_jump(void);
void counters_outlive_loops(void);
void loops_keep_python_floats(void);
void declared_tensors_start_as_zeros(void);
void loops_subscript_as_numpy_does(void);
void loops_take_pythons_spellings(void);

// products.c
void einsum_follows_numpy(void);
void matrix_functions_follow_numpy(void);

// recurrences.c
void recurrences_run_in_order(void);
void reductions_nest_in_ranges_from_data(void);

// sorting.c
void sorts_are_stable_with_nan_last(void);
void medians_and_searches_follow_numpy(void);
void unique_follows_numpy(void);
void std_samples_and_suppresses(void);

// sizes.c
void sizes_are_read_from_tensors(void);
void only_the_taken_side_checks_its_sizes(void);

// std.c
void std_activations_match_pytorch(void);
void std_norms_match_pytorch(void);
void std_losses_match_pytorch(void);
void std_layers_match_pytorch(void);
void std_recurrent_layers_match_pytorch(void);
void std_factors_and_solves_invert_products(void);
void std_optimizers_match_pytorch(void);
void std_edges_match_pytorch(void);
void std_bits_are_as_published(void);

// weak.c
void narrow_products_take_the_wider_type(void);
void narrow_products_wrap_where_their_type_is_fixed(void);
void floats_from_integers_take_f64(void);
void floats_round_where_their_type_is_fixed(void);
void long_weak_chains_widen(void);

#endif
