#include "deepwell/server/local_link.h"

#include <condition_variable>
#include <cstring>

#include "deepwell/train/stop.h"

namespace deepwell::server {
namespace {

Incoming head_of(const Message& message) {
  Incoming incoming{.fields = message.head.substr(sizeof(Header))};
  std::memcpy(&incoming.header, message.head.data(), sizeof(Header));
  return incoming;
}

/// The worker as the hub sees it.
class Inbox final : public Peer {
 public:
  void send(Message message) override {
    const std::scoped_lock lock(mutex_);
    messages_.push_back(std::move(message));
    changed_.notify_one();
  }
  void close(std::string reason) override {
    send(encode(Farewell{Farewell::Cause::refused, std::move(reason)}));
  }

  Message take() {
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, kBetweenStopChecks, [&] { return !messages_.empty(); })) {
      if (stop_requested()) throw Disconnected("this worker was asked to stop");
    }
    Message message = std::move(messages_.front());
    messages_.pop_front();
    return message;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Message> messages_;
};

void pass_to(Hub& hub, Inbox& inbox, const Incoming& incoming, const Payload& payload) {
  if (incoming.header.kind == Kind::hello) {
    const auto hello = decode<Hello>(incoming.fields);
    const std::optional<Farewell> objection = hub.objection_to(hello);
    objection ? inbox.send(encode(*objection)) : hub.admit(hello, inbox, "this process");
  } else if (incoming.header.kind == Kind::push) {
    hub.on_push(inbox, decode<Push>(incoming.fields), payload);
  } else if (!hub.hear(inbox, incoming)) {
    inbox.close("it is done");
  }
}

class LocalLink final : public Link {
 public:
  LocalLink(Gate& gate, Hub& hub) : gate_(gate), hub_(hub) {}
  LocalLink(const LocalLink&) = delete;
  LocalLink& operator=(const LocalLink&) = delete;
  ~LocalLink() override {  // NOLINT(bugprone-exception-escape): only if memory runs out.
    gate_.post([&hub = hub_, inbox = inbox_] { hub.drop(*inbox, "it has left"); });
  }

  void trust(double /*timeout*/) override {}

  void send(Message message) override {
    std::shared_ptr<Arrays> payload;
    if (!message.payloads.empty()) {  // The server keeps it for longer than the worker would.
      payload = pool_.take(layout_of(*message.payloads[0]));
      copy(*message.payloads[0], *payload);
    }
    gate_.post(
        [&hub = hub_, inbox = inbox_, incoming = head_of(message), payload = std::move(payload)] {
          try {
            pass_to(hub, *inbox, incoming, payload);
          } catch (const std::exception& error) {
            hub.drop(*inbox, error.what());
            inbox->close(error.what());
          }
        });
  }

  Incoming receive() override {
    const Message message = inbox_->take();
    unread_.assign(message.payloads.begin(), message.payloads.end());
    return head_of(message);
  }

  void read_payload(std::span<const Array> arrays) override {
    copy(*unread_.at(0), arrays);
    unread_.pop_front();
  }

 private:
  Gate& gate_;
  Hub& hub_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  std::deque<Payload> unread_;
  ArrayPool pool_;
};

}  // namespace

std::unique_ptr<Link> connect_locally(Gate& gate, Hub& hub) {
  return std::make_unique<LocalLink>(gate, hub);
}

}  // namespace deepwell::server
