package dev.tarn.testing;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A proxy on loopback before an {@link S3Server}, or before Azurite. It counts requests, delays
 * them, makes them fail, and has the bad days and the habits of real clouds.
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
    DONE_BUT_CUT,
    /** It never reaches the server, and the client gets S3's 503 {@code SlowDown}. */
    THROTTLED,
    /** It never reaches the server, and the client gets a 429, as from R2. */
    TOO_MANY,
    /** It never reaches the server, and the client gets S3's 400 {@code RequestTimeout}. */
    TIMED_OUT,
    /** It never reaches the server, and the client gets a 403. */
    DENIED,
    /** It never reaches the server, and the client gets a bare 404, as from a load balancer. */
    NO_ROUTE,
    /**
     * It never reaches the server, and the client gets a 200 whose body is an {@code
     * InternalError}.
     */
    FAILED_UNDER_200,
    /**
     * It never reaches the server, and the client gets a 200 whose body is an {@code AccessDenied}.
     */
    DENIED_UNDER_200
  }

  /** Decides each request's fate. It may block, to hold the request back. */
  @FunctionalInterface
  public interface Rule {
    Fate decide(String method, String target);
  }

  private final int serverPort;
  private final int port;
  private final NarrowLink uplink = new NarrowLink();
  private final NarrowLink downlink = new NarrowLink();
  private final Set<Socket> clients = ConcurrentHashMap.newKeySet();
  private volatile Listener listener;
  private volatile boolean isClosed;
  private volatile long throttledUntilNanos = System.nanoTime();
  private volatile Duration copyTime = Duration.ZERO;
  private volatile @Nullable String region;
  private volatile @Nullable DataLake dataLake;
  private volatile Duration delay = Duration.ZERO;
  private volatile Rule rule = (method, target) -> Fate.PASS;
  private volatile @Nullable Measurement measurement;

  public S3Front(int serverPort) {
    this.serverPort = serverPort;
    listener = listen(0);
    port = listener.socket().getLocalPort();
  }

  public int port() {
    return port;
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

  /** Answers every request with a 503 for this long, from now. */
  public void throttleFor(Duration spell) {
    throttledUntilNanos = System.nanoTime() + spell.toNanos();
  }

  /** Cuts all connections, and refuses new ones for this long. The future tells the end. */
  public CompletableFuture<Void> refuseConnectionsFor(Duration spell) throws IOException {
    long end = System.nanoTime() + spell.toNanos();
    stopListening();
    // A socket that is bound and does not listen refuses connections, and keeps the port ours.
    Socket placeholder = new Socket();
    placeholder.setReuseAddress(true);
    placeholder.bind(new InetSocketAddress(LOOPBACK, port));
    return CompletableFuture.runAsync(
        () -> {
          try (placeholder) {
            NarrowLink.waitUntil(end);
          } catch (IOException failure) {
            throw new UncheckedIOException(failure);
          }
          listenAgain();
        },
        S3Front::startDaemon);
  }

  /** All connections share this in each direction. Zero is no limit. */
  public void setBitsPerSecond(long bitsPerSecond) {
    uplink.setBitsPerSecond(bitsPerSecond);
    downlink.setBitsPerSecond(bitsPerSecond);
  }

  /** The answer to each copy inside the store comes this much later, with nothing before it. */
  public void setCopyTime(Duration copyTime) {
    this.copyTime = copyTime;
  }

  /**
   * A request that is signed for another region gets S3's 301. That names the region and no host,
   * so a client that was given this front as its endpoint stays here.
   */
  public void setRegion(String region) {
    this.region = region;
  }

  /** Before Azurite: shows directories, and lists in the order of ADLS Gen2. */
  public void actAsDataLake() {
    dataLake = new DataLake(serverPort);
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
  public synchronized void close() throws IOException {
    isClosed = true;
    stopListening();
  }

  private Listener listen(int port) {
    try {
      ServerSocket socket = new ServerSocket(port, 1024, LOOPBACK);
      return new Listener(
          socket, CompletableFuture.runAsync(() -> accept(socket), S3Front::startDaemon));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private synchronized void listenAgain() {
    if (!isClosed) {
      listener = listen(port);
    }
  }

  private void stopListening() throws IOException {
    listener.socket().close();
    listener.accepting().join();
    for (Socket client : clients) {
      client.close();
    }
  }

  private void accept(ServerSocket socket) {
    try {
      while (true) {
        Socket client = socket.accept();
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
    boolean isThrottled = System.nanoTime() < throttledUntilNanos;
    Fate fate = isThrottled ? Fate.THROTTLED : rule.decide(request.word(0), request.word(1));
    NarrowLink.waitUntil(due);

    Optional<byte[]> ownAnswer = answerInPlaceOfServer(request, fate);
    OutputStream toServer =
        uplink.before(ownAnswer.isPresent() ? OutputStream.nullOutputStream() : server.output());
    request.writeTo(toServer);
    long sentBytes = request.copyBody(client.input(), toServer);
    toServer.flush();
    var answer = new ByteArrayOutputStream();
    long receivedBytes = 0;
    if (ownAnswer.isPresent()) {
      answer.write(ownAnswer.get());
    } else {
      HttpHead head = HttpHead.read(server.input());
      head.writeTo(answer);
      receivedBytes = request.word(0).equals("HEAD") ? 0 : head.copyBody(server.input(), answer);
    }
    if (request.header("x-amz-copy-source").isPresent()) {
      NarrowLink.waitUntil(System.nanoTime() + copyTime.toNanos());
    }
    // Before the client has the answer, so that its next request counts as a later trip.
    if (current != null) {
      current.add(
          new Traffic.Exchange(request.word(0), request.word(1), sentBytes, receivedBytes, trip));
    }
    switch (fate) {
      case DONE_BUT_REFUSED -> client.output().write(HttpHead.answer("400 Bad Request", ""));
      case DONE_BUT_FAILED ->
          client.output().write(HttpHead.answer("500 Internal Server Error", ""));
      case DONE_BUT_CUT -> {}
      default -> answer.writeTo(downlink.before(client.output()));
    }
    client.output().flush();
    return fate;
  }

  /** Empty if the request goes on to the server. */
  private Optional<byte[]> answerInPlaceOfServer(HttpHead request, Fate fate) throws IOException {
    String bucketRegion = region;
    String signature = request.header("authorization").orElse("");
    if (bucketRegion != null && !signature.contains("/" + bucketRegion + "/")) {
      String header = "x-amz-bucket-region: " + bucketRegion;
      return error(request, "301 Moved Permanently", "PermanentRedirect", header);
    }
    DataLake lake = dataLake;
    return switch (fate) {
      case REFUSED -> Optional.of(HttpHead.answer("400 Bad Request", ""));
      case NO_ROUTE -> Optional.of(HttpHead.answer("404 Not Found", ""));
      case THROTTLED -> error(request, "503 Service Unavailable", "SlowDown");
      case TOO_MANY -> Optional.of(HttpHead.answer("429 Too Many Requests", ""));
      case TIMED_OUT -> error(request, "400 Bad Request", "RequestTimeout");
      case DENIED -> error(request, "403 Forbidden", "AccessDenied");
      case FAILED_UNDER_200 -> error(request, "200 OK", "InternalError");
      case DENIED_UNDER_200 -> error(request, "200 OK", "AccessDenied");
      case PASS, DONE_BUT_REFUSED, DONE_BUT_FAILED, DONE_BUT_CUT ->
          lake == null ? Optional.empty() : lake.answer(request.word(0), request.word(1));
    };
  }

  private static Optional<byte[]> error(
      HttpHead request, String status, String code, String... headers) {
    String body = request.word(0).equals("HEAD") ? "" : "<Error><Code>" + code + "</Code></Error>";
    return Optional.of(HttpHead.answer(status, body, headers));
  }

  private static void startDaemon(Runnable work) {
    Thread thread = new Thread(work, "s3-front");
    thread.setDaemon(true);
    thread.start();
  }

  private record Listener(ServerSocket socket, CompletableFuture<Void> accepting) {}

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
