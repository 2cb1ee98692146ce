#include "import/job_trace.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/scenarios.h"
#include "text/files.h"

namespace rackcast::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

fleet::JobTrace trace_in(const std::string& bytes) {
  const ScratchFolder folder;
  return importers::read_job_trace(folder.write("jobs.txt", bytes), {});
}

std::vector<std::string> jobs_of(const fleet::JobTrace& trace) {
  std::vector<std::string> all;
  for (const fleet::QueuedJob& job : trace.jobs) {
    all.push_back(fmt::format("{:g}: {} for {:g} of {:g}, {} waited {:g}", job.submit, job.gpus,
                              job.run, job.limit, trace.users[job.user], job.recorded_wait));
  }
  return all;
}

fleet::JobTrace fixture(const std::string& name) {
  return importers::read_job_trace(source_path("tests/fixtures/jobs/" + name), {});
}

std::string refusal_of(const std::string& bytes) {
  try {
    trace_in(bytes);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

TEST(JobTrace, SacctGivesEachJobOnceWithItsGpusCountedOnce) {
  const fleet::JobTrace trace = fixture("sacct.txt");
  EXPECT_THAT(jobs_of(trace), ElementsAre("0: 4 for 7200 of 14400, ann waited 10",
                                          "1800: 16 for 90000 of 3.15576e+07, bo waited 3600",
                                          "3600: 0 for 600 of 3600, bo waited 20"));
  EXPECT_THAT(trace.doubts, Contains(HasSubstr("1 of its jobs never ran")));
  const std::string dump = read_source(source_path("tests/fixtures/jobs/sacct.txt"))->text;
  EXPECT_EQ(jobs_of(trace_in(dump + dump)), jobs_of(trace));
}

TEST(JobTrace, AnyCellThatShowsTheDecimalMarkSettlesTheOthers) {
  const auto clean = jobs_of(trace_in("submit_s,run_s,gpus\n0,1250,1\n7,2.5,2\n"));
  for (const char* saved :
       {"submit_s;run_s;gpus\n0;1.250;1\n7;2,5;2\n", "submit_s;run_s;gpus\n0;1,250;1\n7;2.5;2\n",
        "submit_s\trun_s\tgpus\n0\t1,250\t1\n7\t2.5\t2\n",
        "submit_s,run_s,gpus\n0,1.250,1\n7,\"2,5\",2\n"}) {
    EXPECT_EQ(jobs_of(trace_in(saved)), clean) << saved;
    EXPECT_THAT(trace_in(saved).doubts, testing::Not(Contains(HasSubstr("decimal"))));
  }
  const fleet::JobTrace unsure = trace_in("submit_s;run_s;gpus\n0;1.250;1\n7;950;2\n");
  EXPECT_EQ(unsure.jobs.at(0).run, 1250);
  EXPECT_THAT(unsure.doubts, Contains(HasSubstr("1.250 for 1250")));
}

TEST(JobTrace, ASpreadsheetsErrorIsNoComment) {
  EXPECT_THAT(refusal_of("submit_s,run_s,gpus\n# a, b, c\n#note\n0,5,1\n#VALUE!,5,1\n"),
              HasSubstr("cannot be \"#VALUE!\""));
}

TEST(JobTrace, ItIsRecognisedUnderATitle) {
  EXPECT_TRUE(importers::is_job_trace("sep=;\nJobs of May\n\nsubmit_s;run_s;gpus\n0;5;1\n"));
  EXPECT_FALSE(importers::is_job_trace("losses\n1 2 3 4 5 6 7 8 9 1 2 3 4 5 6 7 8 9\n"));
}

TEST(JobTrace, ACommandMayHoldPipesAndNewLines) {
  EXPECT_THAT(jobs_of(trace_in(
                  "JobID|Submit|ElapsedRaw|NNodes|ReqGRES|SubmitLine|User\n"
                  "7|2026-01-01T00:00:00|60|2|gpu:v100:4|sbatch --wrap=ls | wc\necho\ndone|ann\n"
                  "8|2026-01-01T00:01:00|30|1|gpu|sbatch|bo\n")),
              ElementsAre("0: 8 for 60 of 60, ann waited -1", "60: 1 for 30 of 30, bo waited -1"));
}

TEST(JobTrace, TheStandardWorkloadFormatAndATableAreRead) {
  EXPECT_THAT(jobs_of(fixture("small.swf")),
              ElementsAre("0: 4 for 7200 of 14400, 1 waited 10",
                          "1800: 16 for 90000 of 90000, 2 waited 3600"));
  EXPECT_THAT(jobs_of(fixture("table.csv")),
              ElementsAre("0: 4 for 7200 of 14400, ann waited 10",
                          "1800: 16 for 90000 of 90000, bo waited 3600",
                          "1800.5: 1 for 1200.25 of 1500, bo, jr waited -1"));
}

TEST(JobTrace, ATableAsASpreadsheetSavesItGivesTheSameJobs) {
  const auto clean = jobs_of(trace_in("submit_s,run_s,gpus\n0,5400,1024\n90,60,2\n"));
  for (const char* saved :
       {"\xEF\xBB\xBFOur jobs\r\n\r\nSubmit (s);Run "
        "(h);GPUs\r\n0;1,5;1.024\r\n;;\r\n90;0:01:00;2\r\n",
        "gpus\trun_min\tsubmit\n2\t1\t2026-03-01 08:01:30\n1024\t90\t2026-03-01 08:00:00",
        ",submit_s,run_s,gpus\n0,0.0,\"5,400\",\"1,024\"\n1,90.0,60.0,2.0\n"})
    EXPECT_EQ(jobs_of(trace_in(saved)), clean) << saved;
}

TEST(JobTrace, ABadRowNamesItsLine) {
  const std::string start = "submit_s,run_s,gpus\n0,10,1\n";
  for (const char* row :
       {"5,ten,1", "5,-3,1", "5,10,0.5", "5,10", "5,10,1,7", "5,10,1e9", "x,10,1", "9e9,10,1"})
    EXPECT_THAT(refusal_of(start + row + "\n"), HasSubstr("jobs.txt:3")) << row;
  EXPECT_THAT(refusal_of("submit_s,run_s\n0,10\n"),
              AllOf(HasSubstr("each job's GPUs"), HasSubstr("AllocTRES")));
  EXPECT_THAT(refusal_of(""), HasSubstr("is no trace of jobs"));
}

TEST(JobTrace, AGzipIsReadAndOneThatIsCutShortIsRefused) {
  EXPECT_EQ(jobs_of(fixture("table.csv.gz")), jobs_of(fixture("table.csv")));
  std::ifstream in(source_path("tests/fixtures/jobs/table.csv.gz"), std::ios::binary);
  std::string bytes(60, '\0');
  in.read(bytes.data(), 60);
  EXPECT_THAT(refusal_of(bytes), HasSubstr("cut short"));
}

TEST(JobTrace, TheSamplesOfSacctGiveTheirJobsGpuHoursAndWaits) {
  if (!std::filesystem::exists(shared_path("samples/jobs"))) GTEST_SKIP() << "../shared is absent";
  for (const auto& [name, jobs, gpu_hours, wait] : {std::tuple{"slurm-micro", 500, 12.61, 12301.35},
                                                    {"uio-gpu-day", 294, 39.0, 3728.57},
                                                    {"slurm-all-fields", 1, 0.0, -1.0},
                                                    {"slurm-multiline", 2, 0.0, -1.0}}) {
    const auto trace =
        importers::read_job_trace(shared_path(fmt::format("samples/jobs/{}.sacct.txt", name)), {});
    double hours = 0;
    double waits = 0;
    for (const fleet::QueuedJob& job : trace.jobs) {
      hours += job.gpus * job.run / 3600;
      waits += job.recorded_wait / jobs;
    }
    EXPECT_EQ(std::ssize(trace.jobs), jobs) << name;
    EXPECT_NEAR(hours, gpu_hours, 0.005) << name;
    EXPECT_TRUE(wait < 0 || std::abs(waits - wait) < 0.005) << name << ": " << waits;
  }
}

}  // namespace
}  // namespace rackcast::test
