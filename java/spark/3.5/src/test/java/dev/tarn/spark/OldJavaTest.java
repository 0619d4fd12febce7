package dev.tarn.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tarn.testing.Tools;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Spark 3.5 also runs on Java 8 and 11, where Tarn can't. */
class OldJavaTest {
  private static final String PROGRAM =
      """
      from pyspark.sql import SparkSession

      spark = SparkSession.builder.config("spark.sql.catalog.lake", "dev.tarn.spark.TarnCatalog").getOrCreate()
      spark.range(3).write.json("numbers")
      print("json has", spark.read.json("numbers").count())
      for use in (
          lambda: spark.read.format("tarn").load("table"),
          lambda: spark.range(3).write.format("tarn").save("table"),
          lambda: spark.sql("SELECT * FROM lake.t"),
      ):
          try:
              use()
          except Exception as error:
              print("refused:", error)
      """;

  @Test
  void otherFormatsWorkAndTarnSaysThatItNeedsJava17(@TempDir Path folder) throws Exception {
    // Only a JDK before 14 has this program.
    Optional<Path> program = Tools.fromCondaForge("pack200", "openjdk=11");
    assumeTrue(program.isPresent());
    Path javaHome = program.get().toRealPath().getParent().getParent();
    Path script = Files.writeString(folder.resolve("program.py"), PROGRAM);

    String output = SparkSubmit.run(folder, javaHome, "--master", "local[1]", script.toString());

    assertThat(output).contains("json has 3");
    assertThat(output.lines().filter(line -> line.startsWith("refused: Tarn needs Java 17")))
        .as(output)
        .hasSize(3);
  }
}
