package dev.tarn.spark;

import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RequirementsTest {
  @ParameterizedTest
  @ValueSource(strings = {"1.8", "11", "16"})
  void anOldJavaIsRefused(String version) {
    assertThatThrownBy(() -> Requirements.checkJava(version))
        .hasMessageContainingAll("needs Java 17", "runs on Java " + version);
  }

  @ParameterizedTest
  @CsvSource({"3.5.1-amzn-0, 3.5", "4.0.0, 4.0", "4.1.0-preview2, 4.0", "4.10.1, 4.0"})
  void aBundleRunsOnItsLineAndOnLaterMinorOnes(String version, String line) {
    assertThatNoException().isThrownBy(() -> Requirements.checkSpark(version, line));
  }

  @ParameterizedTest
  @CsvSource({"3.4.4, 3.5", "4.0.5, 3.5", "3.5.10, 4.0", "5.0.0, 4.0"})
  void anyOtherSparkIsToldWhichJarToTake(String version, String line) {
    assertThatThrownBy(() -> Requirements.checkSpark(version, line))
        .hasMessageContainingAll("is for Spark " + line, "on Spark " + version, "tarn-spark-");
  }
}
