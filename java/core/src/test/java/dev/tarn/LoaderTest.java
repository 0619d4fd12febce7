package dev.tarn;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.testing.Folders;
import dev.tarn.testing.Jvms;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Finding the native library, and saying why it can't be loaded. */
class LoaderTest {
  @TempDir Path folder;

  public static final class Program {
    private Program() {}

    public static void main(String[] arguments) {
      try {
        System.out.print("stores: " + Session.global().stats().storesBuilt());
      } catch (UnsupportedException refusal) {
        System.out.print(refusal.getMessage());
      }
    }
  }

  private static ProcessBuilder with(String... properties) {
    ProcessBuilder command = Jvms.command(Program.class);
    command.command().addAll(1, List.of(properties));
    return command;
  }

  @Test
  void aGivenFileServesWhereTheJarHasNone() throws Exception {
    Path library = Folders.files(Path.of("build/resources/main/dev/tarn/native")).get(0);

    assertThat(Jvms.output(with("-Dos.arch=riscv64")))
        .contains("no native library for", "-riscv64", "-Dtarn.library");
    assertThat(Jvms.output(with("-Dos.arch=riscv64", "-Dtarn.library=" + library)))
        .isEqualTo("stores: 0");
    assertThat(Jvms.output(with("-Dtarn.library=" + folder.resolve("none.so"))))
        .contains("none.so, which -Dtarn.library names");
  }

  @Test
  void aLibraryOfAnotherBuildIsRefused() throws Exception {
    Path library = Folders.files(Path.of("build/resources/main/dev/tarn/native")).get(0);
    String bytes = Files.readString(library, ISO_8859_1);
    String declared = "fn table::version() on Table -> u64;";
    assertThat(bytes.contains(declared)).isTrue();
    Path other = folder.resolve(library.getFileName());
    Files.writeString(other, bytes.replace(declared, declared.replace("u64", "u32")), ISO_8859_1);

    assertThat(Jvms.output(with("-Dtarn.library=" + other))).contains("are of different builds");
  }

  @Test
  void aFolderThatIsMissingOrNoexecIsExplained() throws Exception {
    assertThat(Jvms.output(with("-Dtarn.tmpdir=" + folder.resolve("none"))))
        .contains("cannot unpack", "-Dtarn.tmpdir");
    assertThat(Jvms.output(Mounts.withTmpfs(folder, "noexec", with("-Djava.io.tmpdir=" + folder))))
        .contains(folder + " is mounted noexec");
  }
}
