package dev.tarn.spark;

import static dev.tarn.spark.SparkSubmit.jarOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tarn.testing.S3Front;
import dev.tarn.testing.S3Server;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Programs that get the bundle as users' do: by {@code spark-submit --jars}, and nothing else. */
class SubmitTest {
  @TempDir Path folder;

  private String submit(String... arguments) throws Exception {
    return SparkSubmit.run(folder, Path.of(System.getProperty("java.home")), arguments);
  }

  @Test
  void twoExecutorsOnS3() throws Exception {
    assumeTrue(S3Server.shared().hasAtomicCreate());
    String forTheTest = jarOf(S3Front.class) + File.pathSeparator + jarOf(Assertions.class);
    String output =
        submit(
            "--master",
            "local-cluster[2,1,1024]",
            "--conf",
            "spark.executor.cores=1",
            "--conf",
            "spark.tarn.memory_budget_bytes=16m",
            "--conf",
            "spark.executor.extraJavaOptions=-XX:TieredStopAtLevel=1",
            "--conf",
            "spark.scheduler.minRegisteredResourcesRatio=1",
            "--driver-class-path",
            forTheTest,
            "--conf",
            "spark.executor.extraClassPath=" + forTheTest,
            "--class",
            ClusterProgram.class.getName(),
            jarOf(ClusterProgram.class),
            S3Server.shared().port() + "");

    assertThat(output).contains("all held");
    // The page has the counts as they were just measured.
    String page = Files.readString(Path.of(System.getProperty("docs"), "spark.md"));
    assertThat(output.lines().filter(line -> line.startsWith("| ")))
        .isNotEmpty()
        .allSatisfy(row -> assertThat(page).as(output).contains(row));
  }

  @Test
  void theManualsPythonExample() throws Exception {
    String page = Files.readString(Path.of(System.getProperty("docs"), "spark.md"));
    Matcher example =
        Pattern.compile("(?s)```python\n(.*?)```\n\nIt prints:\n\n```\n(.*?)```").matcher(page);
    assertThat(example.find()).isTrue();
    Path script = Files.writeString(folder.resolve("example.py"), example.group(1));

    assertThat(submit("--master", "local[2]", script.toString())).contains(example.group(2));
  }
}
