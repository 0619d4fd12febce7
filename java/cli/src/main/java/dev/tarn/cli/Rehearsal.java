package dev.tarn.cli;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Runs the usual commands once, in the folder that it is given. The launcher keeps the classes that
 * this loads in an archive, from which the JVM starts much sooner.
 */
final class Rehearsal {
  private Rehearsal() {}

  public static void main(String[] arguments) throws IOException {
    Path file = Files.writeString(Path.of(arguments[0], "rows.csv"), "id,v\na,\"[0.5,1.5]\"\n");
    String table = Path.of(arguments[0], "table").toString();
    for (List<String> command :
        List.of(
            List.of("import", table, file.toString(), "--key", "id"),
            List.of("count", table),
            List.of("get", table, "a"),
            List.of("scan", table, "--format", "table"),
            List.of("info", table))) {
      var console =
          new Console(
              System.in,
              OutputStream.nullOutputStream(),
              System.err,
              Console.Terminal.ofLauncher());
      new Main(console).run(command.toArray(String[]::new));
    }
  }
}
