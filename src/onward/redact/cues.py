"""The words that say that a secret may follow: its names in many languages, and the ways to log in."""

from collections.abc import Iterator
from functools import cache
from typing import AnyStr, NamedTuple

from onward.redact.hints import Spelling
from onward.redact.looks import regex

PASSWORD = "password"
KEY = "key"  # also a token or a secret
LOGIN = "login"  # a word or a tool that a user's name and password may follow

_ENGLISH = {
    PASSWORD: "password passwords passwd passphrase passcode pw pwd psk pword passw "
    "mkpasswd ldappasswd slappasswd",
    KEY: "key keys apikey token tokens secret secrets bearer",
    LOGIN: "pass login logins logon log logs logged signin sign signs cred creds credential credentials "
    "auth authenticate user username admin root account wifi wi ssid vpn unlock unlocks decrypt keystore "
    "encrypted connect connection ssh sftp ftp lftp telnet rdp xfreerdp rdesktop vnc sudo su sshpass "
    "htpasswd appuser dbuser net "
    "htdigest chpasswd smbpasswd vncpasswd storepasswd useradd adduser rabbitmqctl nmcli wpa cmdkey psexec "
    "plink pscp mysql mysqli mysqladmin psql sqlplus rman mongo mongosh redis acl ldap smtp imap keytool "
    "openssl gpg unzip zip mc securestring pdo dsn jdbc snmpwalk snmpget community ipmitool winrm",
}
# Whole words, since many are also parts of English ones.
_FOREIGN_WORDS = {
    PASSWORD: "senha senhas clave claves contrasenya mdp passe haslo hasla heslo hesla geslo jelszo parola "
    "parolam parolasi sifrem parool parole parol parolu sifre sifresi "
    "lozinka sandi sandinya laluan losenord losenordet passord passordet kodeord kodeordet matkhau "
    "nenosiri pasvorto",
    KEY: "chave llave chiave cle clef jeton sleutel klucz klic nyckel avain anahtar kunci secreto segredo "
    "segreto geheim sekret rahasia tokenu tokenul",
    LOGIN: "usuario utente utilisateur benutzer benutzername zugangsdaten zugang anmeldung identifiants "
    "credenciales credenciais credenziali gebruiker inloggen acceso acesso",
}
# These count inside a compound too, and with any ending.
_ASCII_STEMS = {
    **dict.fromkeys(
        ("passwort", "kennwort", "wachtwoord", "adgangskode", "salasana", "contrasena"), PASSWORD
    ),
    "schluessel": KEY,
}
_SHORT_STEMS = ("senha", "clave", "haslo", "heslo", "sifre", "parol", "motdepasse")  # these only in camelCase
_CALLS = ("auth(", "credential(", "credentials(", "connection(", "login(", "hashpw(")  # as in BasicAuth(…)
_STEMS_BEYOND_ASCII = {
    PASSWORD: "contraseñ hasł jelsz şifre lösenord parolă slaptažod khẩu lykilorð парол лозинк κωδικ "
    "συνθηματικ 密码 密碼 口令 パスワード パスフレーズ 暗証番号 "
    "合言葉 비밀번호 비번 암호 패스워드 مرور السر رمز "
    "پسورد گذرواژه סיסמ पासवर्ड পাসওয়ার্ড கடவுச்சொல் รหัส პაროლ գաղտնաբառ",
    KEY: "schlüssel clé klíč kľúč nøgle nøkkel kulcs "
    "khóa ключ токен секрет κλειδ 密钥 密鑰 秘钥 金鑰 令牌 凭证 "
    "キー トークン シークレット 鍵 키 토큰 시크릿 مفتاح کلید توکن מפתח טוקן कुंजी टोकन คีย์ โทเค",
    LOGIN: "логин доступ 账号 帳號 用户 登录 ログイン 계정 로그인",
}
HINTS = {*_CALLS, *_SHORT_STEMS, *_ASCII_STEMS}
# All but the bytes that begin a letter beyond ASCII in UTF-8. Dashes, arrows and emoji begin with others.
_NO_LETTER = bytes([*range(0xC3), 0xE2, *range(0xEE, 0x100)])


class Cue(NamedTuple):
    """Where a text has such a word."""

    kind: str
    start: int
    end: int
    is_foreign: bool = False


def find_cues(text: str, spelling: Spelling) -> Iterator[Cue]:
    """Each cue, in no order. The spelling must have been searched for `HINTS`."""
    known = _known_words()
    for word in known.keys() & spelling.words:
        kind, is_foreign = known[word]
        for start in _places(b" " + word, spelling.spaced):  # `find` is slow if its text ends in a space
            end = start + len(word)
            if spelling.spaced.startswith(b" ", end + 1):
                yield Cue(kind, start, end, is_foreign)
    for hint in spelling.hints:
        if hint in HINTS:
            yield from _inside_words(text, spelling.folded, hint)
    if not text.isascii() and text.encode(errors="replace").translate(None, _NO_LETTER):
        # The one letter that is longer in lower case would shift every position.
        yield from _with_stems(text.replace("İ", "i").lower(), _STEMS_BEYOND_ASCII)


def _inside_words(text: str, folded: str, hint: str) -> Iterator[Cue]:
    if hint in _CALLS:
        for start in _places(hint, folded):
            yield Cue(kind=LOGIN, start=start, end=start + len(hint) - 1)
    elif hint in _SHORT_STEMS:
        camel_case = rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{hint})a?(?![a-z])[A-Za-z]{{0,30}}"
        for name in regex(camel_case).finditer(text):
            yield Cue(kind=PASSWORD, start=name.start(), end=name.end(), is_foreign=True)
    else:
        yield from _with_stems(folded, {_ASCII_STEMS[hint]: hint})


@cache
def _known_words() -> dict[bytes, tuple[str, bool]]:
    known = {}
    for table in (_ENGLISH, _FOREIGN_WORDS):
        for kind, words in table.items():
            known.update(dict.fromkeys(words.encode().split(), (kind, table is _FOREIGN_WORDS)))
    return known


def _with_stems(lowered: str, table: dict[str, str]) -> Iterator[Cue]:
    for kind, stems in table.items():
        for stem in stems.split():
            for start in _places(stem, lowered):
                end = start + len(stem)
                if stem[-1] < "\u0530":  # Latin, Greek and Cyrillic words take endings
                    ending = regex(r"[a-z\xdf-\u052f]{0,4}").match(lowered, end)
                    end = ending.end() if ending else end
                yield Cue(kind=kind, start=start, end=end, is_foreign=True)


def _places(part: AnyStr, whole: AnyStr) -> Iterator[int]:
    position = whole.find(part)
    while position >= 0:
        yield position
        position = whole.find(part, position + 1)
