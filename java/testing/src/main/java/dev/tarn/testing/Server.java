package dev.tarn.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/** A server's process, on a free port of loopback. It ends with the JVM at the latest. */
public final class Server implements AutoCloseable {
  private static final Duration MAX_START = Duration.ofMinutes(1);

  private final int port;
  private final ProcessBuilder builder;
  private final Path log;
  private final IntPredicate isReady;
  private Process process;

  /** In the arguments, {@code PORT} stands for the port. */
  Server(
      Path program,
      Path log,
      Map<String, String> environment,
      IntPredicate isReady,
      String... arguments) {
    this.log = log;
    this.isReady = isReady;
    try {
      port = freePort();
      Stream<String> words =
          Stream.of(arguments).map(word -> word.replaceAll("\\bPORT$", port + ""));
      builder = new ProcessBuilder(Stream.concat(Stream.of(program.toString()), words).toList());
      builder
          .redirectErrorStream(true)
          .redirectOutput(log.toFile())
          .environment()
          .putAll(environment);
      Files.createDirectories(log.getParent());
      process = start();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  /** On the same port. */
  public void restart() throws IOException {
    close();
    process = start();
  }

  private Process start() throws IOException {
    Process started = builder.start();
    Runtime.getRuntime().addShutdownHook(new Thread(started::destroyForcibly));
    for (Instant deadline = Instant.now().plus(MAX_START);
        !isReady.test(port);
        LockSupport.parkNanos(50_000_000)) {
      if (!started.isAlive() || Instant.now().isAfter(deadline)) {
        throw new IOException(
            builder.command().get(0) + " did not start:\n" + Files.readString(log));
      }
    }
    return started;
  }

  /** Returns one that nothing listens on. */
  public static int freePort() throws IOException {
    try (var probe = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return probe.getLocalPort();
    }
  }

  static boolean listens(int port) {
    try {
      new Socket(InetAddress.getLoopbackAddress(), port).close();
      return true;
    } catch (IOException notYet) {
      return false;
    }
  }

  public int port() {
    return port;
  }

  public String address() {
    return "127.0.0.1:" + port;
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
