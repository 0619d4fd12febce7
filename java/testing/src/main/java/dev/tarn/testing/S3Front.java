package dev.tarn.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A proxy on loopback before an {@link S3Server}. It counts requests, delays them and makes them
 * fail.
 */
public final class S3Front implements AutoCloseable {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  /** What happens to a request. */
  public enum Fate {
    PASS,
    /** It never reaches the server, and the client gets an error that it does not retry. */
    REFUSED,
    /** The server carries it out, and the client gets an error that it does not retry. */
    DONE_BUT_REFUSED,
    /** The server carries it out, and the client gets a 500, which it retries. */
    DONE_BUT_FAILED,
    /** The server carries it out, and the connection closes. */
    DONE_BUT_CUT
  }

  /** Decides each request's fate. It may block, to hold the request back. */
  @FunctionalInterface
  public interface Rule {
    Fate decide(String method, String target);
  }

  private final int serverPort;
  private final ServerSocket listener;
  private final Set<Socket> clients = ConcurrentHashMap.newKeySet();
  private volatile Duration delay = Duration.ZERO;
  private volatile Rule rule = (method, target) -> Fate.PASS;
  private volatile @Nullable Measurement measurement;

  public S3Front(int serverPort) {
    this.serverPort = serverPort;
    try {
      listener = new ServerSocket(0, 1024, LOOPBACK);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    startDaemon(this::accept);
  }

  public int port() {
    return listener.getLocalPort();
  }

  public Map<String, String> options() {
    return S3Server.options(port());
  }

  /** Adds this to each request. */
  public void setDelay(Duration delay) {
    this.delay = delay;
  }

  public void setRule(Rule rule) {
    this.rule = rule;
  }

  /** Counts the requests that begin during {@code work}. */
  public Traffic measure(Runnable work) {
    Measurement current = new Measurement();
    measurement = current;
    try {
      work.run();
      return current.finish();
    } finally {
      measurement = null;
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
    for (Socket client : clients) {
      client.close();
    }
  }

  private void accept() {
    try {
      while (true) {
        Socket client = listener.accept();
        clients.add(client);
        Measurement current = measurement;
        if (current != null) {
          current.connect();
        }
        startDaemon(() -> serve(client));
      }
    } catch (IOException closed) {
      // The only way out.
    }
  }

  private void serve(Socket socket) {
    try (socket;
        Socket upstream = new Socket(LOOPBACK, serverPort)) {
      Connection client = Connection.of(socket);
      Connection server = Connection.of(upstream);
      while (!socket.isClosed()) {
        if (exchange(client, server) == Fate.DONE_BUT_CUT) {
          socket.close();
        }
      }
    } catch (IOException hungUp) {
      // Either side may hang up at any time.
    } finally {
      clients.remove(socket);
    }
  }

  private Fate exchange(Connection client, Connection server) throws IOException {
    HttpHead request = HttpHead.read(client.input());
    long due = System.nanoTime() + delay.toNanos();
    Measurement current = measurement;
    int trip = current == null ? 0 : current.nextTrip();
    Fate fate = rule.decide(request.word(0), request.word(1));
    while (System.nanoTime() < due) {
      LockSupport.parkNanos(due - System.nanoTime());
    }

    OutputStream toServer =
        fate == Fate.REFUSED ? OutputStream.nullOutputStream() : server.output();
    request.writeTo(toServer);
    long sentBytes = request.copyBody(client.input(), toServer);
    toServer.flush();
    var answer = new ByteArrayOutputStream();
    long receivedBytes = 0;
    if (fate != Fate.REFUSED) {
      HttpHead head = HttpHead.read(server.input());
      head.writeTo(answer);
      receivedBytes = request.word(0).equals("HEAD") ? 0 : head.copyBody(server.input(), answer);
    }
    // Before the client has the answer, so that its next request counts as a later trip.
    if (current != null) {
      current.add(
          new Traffic.Exchange(request.word(0), request.word(1), sentBytes, receivedBytes, trip));
    }
    switch (fate) {
      case PASS -> answer.writeTo(client.output());
      case REFUSED, DONE_BUT_REFUSED -> client.output().write(emptyAnswer("400 Bad Request"));
      case DONE_BUT_FAILED -> client.output().write(emptyAnswer("500 Internal Server Error"));
      case DONE_BUT_CUT -> {}
    }
    client.output().flush();
    return fate;
  }

  private static byte[] emptyAnswer(String status) {
    return ("HTTP/1.1 " + status + "\r\nContent-Length: 0\r\n\r\n").getBytes(ISO_8859_1);
  }

  private static void startDaemon(Runnable work) {
    Thread thread = new Thread(work, "s3-front");
    thread.setDaemon(true);
    thread.start();
  }

  private record Connection(InputStream input, OutputStream output) {
    static Connection of(Socket socket) throws IOException {
      socket.setTcpNoDelay(true);
      return new Connection(
          new BufferedInputStream(socket.getInputStream()),
          new BufferedOutputStream(socket.getOutputStream()));
    }
  }

  private static final class Measurement {
    private final List<Traffic.Exchange> exchanges = new ArrayList<>();
    private int connections;
    private int answeredTrip;

    synchronized void connect() {
      connections++;
    }

    synchronized int nextTrip() {
      return answeredTrip + 1;
    }

    synchronized void add(Traffic.Exchange exchange) {
      exchanges.add(exchange);
      answeredTrip = Math.max(answeredTrip, exchange.trip());
    }

    synchronized Traffic finish() {
      return new Traffic(List.copyOf(exchanges), connections);
    }
  }
}
