package dev.tarn.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tarn.testing.Jvms;
import dev.tarn.testing.S3Front;
import dev.tarn.testing.S3Server;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Programs that get the bundle as users' do: by {@code spark-submit --jars}, and nothing else. */
class SubmitTest {
  @TempDir Path folder;

  private static String jarOf(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation().getPath();
  }

  private String submit(String... arguments) throws Exception {
    // Workers write into Spark's home, so each run gets its own.
    Path home = Files.createDirectory(folder.resolve("spark"));
    for (String part : List.of("bin", "jars", "python")) {
      Files.createSymbolicLink(home.resolve(part), Path.of(System.getenv("SPARK_HOME"), part));
    }
    List<String> command =
        new ArrayList<>(
            List.of(
                home + "/bin/spark-submit",
                "--jars",
                jarOf(TarnSource.class),
                "--driver-java-options",
                "-XX:TieredStopAtLevel=1"));
    Stream.of(
            "spark.ui.enabled=false",
            "spark.driver.host=127.0.0.1",
            "spark.sql.shuffle.partitions=2",
            "spark.local.dir=" + folder)
        .forEach(setting -> command.addAll(List.of("--conf", setting)));
    command.addAll(List.of(arguments));
    var builder = new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
    builder
        .environment()
        .putAll(
            Map.of("SPARK_HOME", home.toString(), "JAVA_HOME", System.getProperty("java.home")));
    return Jvms.output(builder);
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
