// The extension module pandoboost._engine: the library's calls, with Python's types.
// pandoboost/_engine.pyi lists what it has.
#include <fmt/ranges.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "api/state.hpp"
#include "io/model/ubjson.hpp"
#include "params/option_table.hpp"
#include "python/python_call.hpp"
#include "python/table_binding.hpp"
#include "report/model_card.hpp"

namespace pando::python {
namespace {

// Each parameter's words are bytes, since a path need not be UTF-8.
using ParamWords = std::vector<std::pair<std::string, std::vector<nb::bytes>>>;
using Curves = std::vector<std::tuple<std::string, std::string, std::vector<double>>>;

std::string as_string(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

Params as_params(const ParamWords& given) {
  Params params;
  for (const auto& [name, value] : given) {
    Names words(value.size());
    std::ranges::transform(value, words.begin(), as_string);
    params.set(name, words);
  }
  return params;
}

Curves as_curves(const std::vector<LearningCurve>& history) {
  Curves curves;
  for (const LearningCurve& curve : history)
    curves.emplace_back(curve.set, curve.metric, curve.values);
  return curves;
}

nb::dict by_metric(const std::vector<MetricValue>& values) {
  nb::dict found;
  for (const MetricValue& value : values) found[as_str(value.metric)] = value.value;
  return found;
}

nb::object predict_rows(const Booster& booster, nb::handle session, const Table& table, int output,
                        const ParamWords& words) {
  const Params params = as_params(words);
  auto found = std::make_unique<Predictions>(PythonCall(session).run([&](const Session& own) {
    return booster.predict(own, table, static_cast<Output>(output), params);
  }));
  const nb::capsule owner(found.get(),
                          [](void* held) noexcept { delete static_cast<Predictions*>(held); });
  Predictions& owned = *found.release();
  return nb::ndarray<nb::numpy, float>(
             owned.values.data(),
             {static_cast<size_t>(owned.rows), static_cast<size_t>(owned.columns)}, owner)
      .cast();
}

nb::dict evaluate_rows(const Booster& booster, nb::handle session, const Table& table,
                       const ParamWords& words) {
  const Params params = as_params(words);
  return by_metric(PythonCall(session).run(
      [&](const Session& own) { return booster.evaluate(own, table, params); }));
}

nb::list importance_of(const Booster& booster) {
  nb::list features;
  for (const Importance& use : feature_importance(booster.state().model))
    features.append(nb::make_tuple(use.feature, use.splits, use.total_gain, use.total_cover));
  return features;
}

nb::str card_of(const Booster& booster, const Curves& curves, int64_t best_round) {
  std::vector<LearningCurve> history;
  for (const auto& [set, metric, values] : curves) history.push_back({set, metric, values});
  return as_str(report::model_card(booster, history, best_round));
}

// Calls work(text) without the GIL, since a model's file may be large.
template <class Work>
auto with_text(const nb::bytes& bytes, Work work) {
  std::string text = as_string(bytes);
  const nb::gil_scoped_release released;
  return work(std::move(text));
}

Booster booster_from_bytes(std::string bytes) {
  return Booster::from_json(starts_as_ubjson(bytes) ? json_from_ubjson(bytes, "the model")
                                                    : std::move(bytes));
}

bool derives_features(const Booster& booster) {
  const Schema& schema = booster.state().model.schema;
  return !schema.shifted.empty() || !schema.extras.empty();
}

void bind_booster(nb::module_& module) {
  nb::class_<Booster>(module, "Booster")
      .def_static("load", [](const nb::bytes& path) { return with_text(path, Booster::load); })
      .def_static("from_json",
                  [](const nb::bytes& text) { return with_text(text, booster_from_bytes); })
      .def("save",
           [](const Booster& booster, const nb::bytes& path) {
             with_text(path, [&](const std::string& name) { booster.save(name); });
           })
      .def("to_json",
           [](const Booster& booster) {
             const std::string text = booster.to_json();
             return nb::bytes(text.data(), text.size());
           })
      .def("predict", predict_rows)
      .def("evaluate", evaluate_rows)
      .def("importance", importance_of)
      .def("history", [](const Booster& booster) { return as_curves(booster.history()); })
      .def("card", card_of)
      .def_prop_ro("attributes",
                   [](const Booster& booster) { return booster.state().model.attributes; })
      .def_prop_ro("missing",
                   [](const Booster& booster) { return booster.state().model.schema.missing; })
      .def_prop_ro("derives_features", derives_features)
      .def_prop_ro("objective", &Booster::objective)
      .def_prop_ro("features", &Booster::features)
      .def_prop_ro("outputs", &Booster::outputs)
      .def_prop_ro("rounds", &Booster::rounds)
      .def_prop_ro("feature_names", &Booster::feature_names)
      .def_prop_ro("classes", &Booster::classes);
}

Booster train_booster(nb::handle session, const ParamWords& words, const Table& data,
                      const Table* valid, const Booster* init_model, nb::handle custom,
                      nb::handle on_round, bool labels_are_classes) {
  PythonCall call(session);
  const Params params = as_params(words);
  const TrainOptions options{valid, call.round_callback(on_round), init_model,
                             call.custom_functions(custom), labels_are_classes};
  return call.run([&](const Session& own) { return train(own, params, data, options); });
}

nb::tuple cross_validate(nb::handle session, const ParamWords& words, const Table& data,
                         nb::handle custom) {
  PythonCall call(session);
  const Params params = as_params(words);
  const CustomFunctions functions = call.custom_functions(custom);
  const CvResult result =
      call.run([&](const Session& own) { return cv(own, params, data, functions); });
  nb::list candidates;
  for (const CvCandidate& found : result.candidates)
    candidates.append(
        nb::make_tuple(found.values, found.scores, found.mean, found.deviation, found.rounds));
  nb::list best;
  for (const Param& param : result.best.all())
    best.append(
        nb::make_tuple(param.name, as_str(fmt::to_string(fmt::join(param.value.words(), ",")))));
  return nb::make_tuple(result.metric, candidates, as_curves(result.history), best);
}

nb::tuple search_and_blend(nb::handle session, const ParamWords& words, const Table& data,
                           const Table* test) {
  const Params params = as_params(words);
  const AutoResult result = PythonCall(session).run(
      [&](const Session& own) { return train_auto(own, params, data, test); });
  return nb::make_tuple(result.model, result.metric, result.estimate, result.standard_error,
                        result.constant, result.beats_constant, result.trials, result.rounds,
                        by_metric(result.test));
}

// The parameter that a key is a spelling of, if that takes a number. Otherwise it is empty.
std::string number_parameter(const std::string& key) {
  static const auto spellings = spellings_for(on::train);
  const auto found = spellings.find(with_hyphens(key));
  if (found == spellings.end()) return {};
  const Option& option = *found->second;
  return option.kind == Kind::integer || option.kind == Kind::number ? option.name : "";
}

void translate_error(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object made =
        nb::module_::import_("pandoboost._errors")
            .attr("from_engine")(static_cast<int>(error.status()), as_str(error.what()),
                                 as_str(error.parameter()));
    PyErr_SetObject(made.type().ptr(), made.ptr());
  }
}

void bind_engine(nb::module_& module) {
  // Models that a notebook or a test runner still holds at exit are no leak of the module's.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(PythonCall::end_other_calls));
  module.attr("version") = PANDO_VERSION;
  bind_table(module);
  bind_booster(module);
  const auto maybe = nb::arg().none();
  module.def("train", train_booster, nb::arg(), nb::arg(), nb::arg(), maybe, maybe, nb::arg(),
             maybe, nb::arg());
  module.def("number_parameter", number_parameter);
  module.def("cv", cross_validate);
  module.def("auto", search_and_blend, nb::arg(), nb::arg(), nb::arg(), maybe);
}

}  // namespace
}  // namespace pando::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's macro fixes the signature.
NB_MODULE(_engine, module) { pando::python::bind_engine(module); }
