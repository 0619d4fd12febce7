package dev.tarn.spark;

import dev.tarn.testing.Jvms;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Runs a program with {@code spark-submit --jars} and the bundle. */
final class SparkSubmit {
  private SparkSubmit() {}

  static String jarOf(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation().getPath();
  }

  /** Returns what the program printed. */
  static String run(Path folder, Path javaHome, String... arguments) throws Exception {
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
        .putAll(Map.of("SPARK_HOME", home.toString(), "JAVA_HOME", javaHome.toString()));
    return Jvms.output(builder);
  }
}
