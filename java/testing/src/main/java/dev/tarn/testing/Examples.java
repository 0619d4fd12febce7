package dev.tarn.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.tools.ToolProvider;

/** The code blocks of the docs. */
public final class Examples {
  private Examples() {}

  public static List<String> of(Path page, String language) throws IOException {
    return Pattern.compile("(?ms)^```" + language + "\n(.*?)^```")
        .matcher(Files.readString(page))
        .results()
        .map(block -> block.group(1))
        .toList();
  }

  /**
   * Compiles statements as a method of a public scene's subclass, whose fields they can use, and
   * runs them.
   */
  public static void run(String block, Class<?> scene, String imports, Path folder)
      throws Exception {
    var isImport =
        block
            .lines()
            .collect(Collectors.partitioningBy(line -> line.startsWith("import "), joining("\n")));
    String program =
        "%s\n%s\npublic class Example extends %s {\npublic Example() throws Exception {}\npublic void run() throws Exception {\n%s\n}}"
            .formatted(imports, isImport.get(true), scene.getCanonicalName(), isImport.get(false));
    Path source = Files.writeString(folder.resolve("Example.java"), program);
    var messages = new ByteArrayOutputStream();
    if (ToolProvider.getSystemJavaCompiler()
            .run(null, null, messages, "-proc:none", source.toString())
        != 0) {
      throw new AssertionError(messages.toString(UTF_8));
    }
    try (var loader =
        new URLClassLoader(new URL[] {folder.toUri().toURL()}, scene.getClassLoader())) {
      Class<?> example = loader.loadClass("Example");
      example.getMethod("run").invoke(example.getConstructor().newInstance());
    }
  }
}
