package dev.tarn.manual;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.testing.Examples;
import dev.tarn.testing.Jvms;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TutorialTest {
  private static final Path PAGE = Scene.CHECKOUT.resolve("docs/tutorial.md");

  @TempDir Path folder;

  private ProcessBuilder shell(String line, String variable, String value) {
    var shell = new ProcessBuilder("sh", "-c", line).directory(folder.toFile());
    shell.environment().put(variable, value);
    shell.environment().put("no_proxy", "127.0.0.1");
    shell
        .environment()
        .merge(
            "PATH", System.getProperty("java.home") + "/bin", (rest, first) -> first + ":" + rest);
    return shell.redirectError(ProcessBuilder.Redirect.INHERIT);
  }

  @Test
  void theServiceAnswersAsThePageSays() throws Exception {
    Files.writeString(folder.resolve("Catalogue.java"), String.join("", Examples.of(PAGE, "java")));
    String dist = Path.of(System.getProperty("command")).getParent().toString();
    Process service = shell("exec " + Examples.of(PAGE, "sh").get(0), "TARN", dist).start();
    try {
      String address = service.inputReader(UTF_8).readLine();
      assertThat(address).startsWith("http://127.0.0.1:");

      String session = Examples.of(PAGE, "console").get(0);
      StringBuilder screen = new StringBuilder();
      for (String line : session.lines().filter(line -> line.startsWith("$ ")).toList()) {
        screen.append(line).append('\n');
        screen.append(Jvms.output(shell(line.substring(2), "SHOP", address)));
      }
      assertThat(screen.toString()).isEqualTo(session);
    } finally {
      service.destroyForcibly().waitFor();
    }
  }
}
