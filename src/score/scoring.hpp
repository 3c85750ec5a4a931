// Predicting with a saved model, and evaluating it. Everything that takes a context or the ranks is
// collective.
#pragma once

#include "params/score_params.hpp"
#include "score/scorer.hpp"

namespace pando {

// Opens a table by the model's features and classes. Labels are read only if there are metrics.
std::unique_ptr<RowSource> open_for_scoring(const Communicator& ranks, Log& log,
                                            const TableOpener& opener, const Model& model,
                                            const ScoreParams& params);

// A scorer of `params.answers`, whose blocks fit in the memory of every rank.
std::unique_ptr<Scorer> make_scorer(const Context& context, RowSource& source, const Model& model,
                                    const ScoreParams& params);

// What the columns of an answer are called or, for a class, what its values are. Empty where
// numbers serve.
Names answer_names(const Model& model, Answer answer);

// The value of each of `params.metrics`, over the rows of all ranks.
std::vector<double> evaluate_model(const Context& context, RowSource& source, const Model& model,
                                   const ScoreParams& params);

}  // namespace pando
