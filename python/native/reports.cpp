// What the library says of a route and of an installation.

#include <cudnnkit/doctor.hpp>
#include <cudnnkit/report.hpp>

#include "bind.hpp"

namespace cudnnkit::python {
namespace {

void bind_report(nb::module_& module) {
  using Step = Report::Step;
  using Failed = Report::FailedEngine;
  Class<Report> report(module, "Report");
  nb::enum_<Report::Runner>(report.type(), "Runner", doc("Report.Runner"))
      .value("cudnn", Report::Runner::cudnn)
      .value("glue", Report::Runner::glue)
      .value("cublas", Report::Runner::cublas);
  Class<Step>(report.type(), "Report.Step")
      .field("operations", &Step::operations)
      .field("tensors", &Step::tensors)
      .field("engine", &Step::engine)
      .field("notes", &Step::notes)
      .field("knobs", &Step::knobs)
      .field("workspace", &Step::workspace)
      .field("microseconds", &Step::microseconds)
      .field("runner", &Step::runner)
      .field("self_checked", &Step::self_checked)
      .field("layer", &Step::layer)
      .field("shares_launch", &Step::shares_launch);
  Class<Report::Decision>(report.type(), "Report.Decision")
      .field("name", &Report::Decision::name)
      .field("reason", &Report::Decision::reason);
  Class<Failed>(report.type(), "Report.FailedEngine")
      .field("engine", &Failed::engine)
      .field("step", &Failed::step)
      .field("symptom", &Failed::symptom)
      .field("case_line", &Failed::case_line);
  report.field("device", &Report::device)
      .field("cudnn_version", &Report::cudnn_version)
      .field("steps", &Report::steps)
      .field("rewrites", &Report::rewrites)
      .field("not_taken", &Report::not_taken)
      .field("warnings", &Report::warnings)
      .field("workspace", &Report::workspace)
      .field("failure", &Report::failure)
      .field("failed_engines", &Report::failed_engines)
      .def("text", &Report::text)
      .def("summary", &Report::summary)
      .def("json", &Report::json)
      .def("__str__", &Report::text)
      .def("__repr__", &Report::summary);
}

void bind_doctor(nb::module_& module) {
  Class<Diagnosis> diagnosis(module, "Diagnosis");
  Class<Diagnosis::Fact>(diagnosis.type(), "Diagnosis.Fact")
      .field("name", &Diagnosis::Fact::name)
      .field("value", &Diagnosis::Fact::value);
  Class<Diagnosis::Problem>(diagnosis.type(), "Diagnosis.Problem")
      .field("kind", &Diagnosis::Problem::kind)
      .field("message", &Diagnosis::Problem::message);
  diagnosis.field("facts", &Diagnosis::facts)
      .field("problems", &Diagnosis::problems)
      .def("text", &Diagnosis::text)
      .def("json", &Diagnosis::json)
      .def("__repr__", &Diagnosis::text);
  module.def("doctor", doctor, nb::call_guard<nb::gil_scoped_release>(), doc("doctor"));
}

}  // namespace

void bind_reports(nb::module_& module) {
  bind_report(module);
  bind_doctor(module);
}

}  // namespace cudnnkit::python
