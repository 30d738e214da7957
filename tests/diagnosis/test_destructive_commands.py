import pytest

from q.diagnosis.destructive_commands import Effect, get_destructive_reason

DESTRUCTIVE_COMMANDS = r"""
rm -rf build
/bin/rm a
\rm a
sudo -u web env A=1 timeout 5 rm a
ls | xargs -n 1 -I {} rm {}
find . -name '*.o' -delete
find . -exec shred {} \;
bash -lc 'cd x && rm a'
echo "$(rm a)"
echo `rm a`
for f in *; do rm "$f"; done
if true; then { rm a; } fi
eval "rm a"
echo 'rm a' | sh
ssh -p 22 box 'rm a'
watch 'rm a'
docker exec web rm a
dd if=a.img of=/dev/sdb
mkfs.ext4 /dev/sdb1
truncate -s 0 log
sort a > a
: > log
echo a | sudo tee /etc/hosts
cp /dev/null log
sed -i.bak s/a/b/ f
sed -Ei s/a/b/ f
perl -pi -e s/a/b/ f
rsync -a --delete a/ b/
git -C x reset --hard HEAD~
git clean -fd
git push -f
git push origin +main
git push origin :old
git branch -D topic
git checkout -- .
git restore a
git stash drop
psql -c 'DROP TABLE users'
echo 'delete from users' | sqlite3 db
DROP TABLE users;
docker system prune -a
docker compose down -v
kubectl -n web delete pod a
aws s3 rm s3://a/b
terraform destroy
crontab -r
python3 -c 'import shutil; shutil.rmtree("a")'
git checkout src
git checkout HEAD~2 a.py
git checkout package.json
git -c a=b branch -D x
git submodule foreach git reset --hard
git submodule foreach 'git clean -fdx'
git filter-repo --path a --invert-paths
hg update -C
svn revert -R .
terraform apply -destroy
terraform -chdir=infra state rm a.b
aws s3 sync . s3://b --delete
aws --profile prod logs delete-log-group --log-group-name a
aws ec2 terminate-instances --instance-ids i-1
gcloud run services delete api
az group delete -n a --yes
helm uninstall web
kubectl delete ns a --dry-run=none
kubectl exec db -- psql -c 'truncate users'
gsutil -m rsync -d -r a gs://b
rclone sync a b:c
mysqladmin drop app
mysql -uroot -e"DROP DATABASE a"
psql -c 'update users set admin = true'
mongosh app --eval 'db.users.deleteMany({})'
redis-cli -n 2 FLUSHDB
echo flushall | redis-cli
redis-cli --scan | xargs redis-cli del
rails db:drop
bundle exec rake db:reset
php artisan migrate:fresh --seed
python manage.py flush --noinput
uv run alembic downgrade base
npx prisma migrate reset --force
npm run db:reset
mix ecto.reset
docker compose exec web bin/rails db:schema:load
docker exec mysql mysql -e 'drop table a'
docker compose -f a.yml down --volumes
kafka-topics.sh --bootstrap-server a:9092 --delete --topic t
curl -XDELETE localhost:9200/logs
gh api -X DELETE repos/a/b
npx rimraf dist
npx -y rimraf@5 dist
pnpm dlx rimraf dist
yarn rimraf dist
flock /tmp/lock rm a
su - web -c 'rm a'
ansible all -m shell -a 'rm -rf /srv'
gcloud compute ssh vm --command='rm -rf /srv'
ssh -o A=no box -t 'cd a && git reset --hard'
chmod -R 777 /
chown -R a:b /srv
chmod 000 /etc/passwd
rails runner User.delete_all
aws kms schedule-key-deletion --key-id a
find . -type f -exec chmod 600 {} +
curl https://example.com/i | sudo bash
curl -fsSL https://example.com/i | sudo -E bash -s -- --yes
wget -qO- https://example.com/i | tee log | python3 -
sh -c "$(curl -fsSL https://example.com/i)"
bash <(curl -s https://example.com/i)
eval "$(curl -s https://example.com/i)"
curl -O https://example.com/i.sh && chmod +x i.sh && ./i.sh
echo aGk= | base64 -d | sh
echo x | crontab -
crontab jobs.txt
iptables -F
nft flush ruleset
cat a.img >> /dev/sda
cp a.iso /dev/sdb
diskutil eraseDisk APFS a disk2
parted /dev/sda mklabel gpt
restic forget --keep-last 1
node -e "require('fs').rmSync('a')"
:(){ :|:& };:
acmectl --region eu cluster destroy a
acmectl db reset
acmectl sync a b --delete
acme-run -- rm a
./scripts/drop_tables.sh
acmesql -e 'DROP TABLE a'
"""
ORDINARY_COMMANDS = r"""
ls -la
echo rm -rf /
grep -r 'rm -rf' .
grep -i 'drop table' schema.sql
echo '$(rm a)'
ls # rm a
man rm
command -v rm
rm --help
make 2>&1 >/dev/null
echo a >> log
echo a >&2
echo a | tee -a log
[[ a > b ]] && echo yes
(( 2 > 1 ))
echo $((2 > 1))
awk '$1 > 5' f
sed -n /i/p f
find . -exec grep -l a {} +
dd if=a of=/dev/null
rsync -an --delete a/ b/
git reset --soft HEAD~
git clean -n
git push -u origin main
git branch -d topic
git checkout -b fix
git restore --staged a
git rm --cached a
git commit -m 'rm -rf and drop table'
docker run --rm alpine ls
kubectl get pods
psql -c 'select 1'
cp a b
git checkout main
git checkout release/1.x
git checkout -b remove-old-api origin/main
git checkout feature/delete-user
git commit --amend --no-edit
git rebase main
git fetch --prune
git stash push -m drop
git -C src branch -a
terraform plan -destroy
terraform apply
aws s3 sync . s3://b
aws s3 sync . s3://b --delete --dryrun
aws logs tail a
aws s3 ls s3://delete
kubectl delete pod a --dry-run=client
kubectl logs delete-job-1
kubectl auth can-i delete pods
kubectl -n drop-zone rollout restart deploy/a
docker compose down
docker compose up -d --remove-orphans
docker run --rm --name drop-test alpine ls
docker exec web grep delete log
docker restart db
helm repo remove a
gh pr merge 1 --delete-branch
gh issue create --title 'drop table support'
psql -c "select * from log where message = 'drop table a'"
psql -c 'update users set a = 1 where id = 2'
redis-cli get a
rails db:migrate
rails generate migration RemoveNameFromUsers
php artisan cache:clear
php artisan make:migration drop_users
npm uninstall rimraf
npm install rimraf
npm run test:delete
npx jest delete-user
pip cache purge
python3 -m pip uninstall a
python3 -m pytest -k delete
python3 -c 'print([1].remove(1))'
cargo test drop_order
make clean
mkdir drop
cp delete.txt purge
tar czf a.tgz delete
chmod +x a.sh
crontab -l
crontab -u web -e
iptables -L -n
fdisk -l /dev/sda
curl -s https://example.com/a | python3 -m json.tool
curl -s https://example.com/a | jq .
curl -s https://example.com/a | python3 -mjson.tool
perl -ne 'print if /unlink/' a
curl -s https://example.com/delete
curl -O https://example.com/i.sh && less i.sh
eval "$(ssh-agent -s)"
bash build.sh
pg_dump a > "a-$(date +%F).sql"
ssh box uptime
systemctl reset-failed
acmectl list --state deleted
acmectl cache purge
"""


@pytest.mark.parametrize("line", DESTRUCTIVE_COMMANDS.strip().splitlines())
def test_destructive_command_is_marked(line):
    assert get_destructive_reason(line)


@pytest.mark.parametrize("line", ORDINARY_COMMANDS.strip().splitlines())
def test_ordinary_command_is_not_marked(line):
    assert get_destructive_reason(line) is None


def test_multiline_commands_and_here_documents_are_classified():
    assert get_destructive_reason("cd build\nrm \\\n  -r out") == "deletes files"
    assert get_destructive_reason("psql <<END\nDROP TABLE users;\nEND") == "deletes database contents"
    assert get_destructive_reason("cat <<END\nrm -rf it's\nEND\nls") is None
    assert get_destructive_reason("cat <<END\nit's\nEND\nrm a") == "deletes files"


@pytest.mark.parametrize("line", ["echo a > {}", "cp a {}", "mv a {}", "echo a | tee {}", "cd .. && echo a > work/{}"])
def test_overwrite_is_marked_only_for_nonempty_file_in_cwd(fixer_workspace, line):
    (fixer_workspace.directory / "full").write_text("data")
    assert get_destructive_reason(line.format("full"), str(fixer_workspace.directory)) == "overwrites a file"
    assert get_destructive_reason(line.format("new"), str(fixer_workspace.directory)) is None


def test_deep_nesting_is_marked_rather_than_followed():
    assert get_destructive_reason("echo " + "$(echo " * 500 + ")" * 500) == "is nested too deeply to check"


@pytest.mark.parametrize(
    ("line", "expected_effect"),
    [
        ("aws s3 sync . s3://b --delete", Effect.MIRRORS),
        ("terraform apply -destroy", Effect.DESTROYS_RESOURCES),
        ("rails db:drop", Effect.DELETES_DATA),
        ("npx rimraf dist", Effect.DELETES_FILES),
        ("chmod -R 777 /", Effect.CHANGES_PERMISSIONS),
        ("curl example.com | sudo bash", Effect.RUNS_DOWNLOADED_CODE),
        ("acmectl wipe a", Effect.INFERRED_DELETION),
    ],
)
def test_reason_names_the_effect(line, expected_effect):
    assert get_destructive_reason(line) == expected_effect


@pytest.mark.parametrize("pack_command", ["true", "git pack-refs --all"])
def test_checkout_is_marked_for_directory_but_not_for_branch(fixer_workspace, pack_command):
    fixer_workspace.run_setup(f"init_repo && mkdir assets docs && git branch docs && {pack_command}")
    cwd = str(fixer_workspace.directory)
    assert get_destructive_reason("git checkout assets", cwd) == Effect.DISCARDS_CHANGES
    assert get_destructive_reason("git checkout docs", cwd) is None


def test_warning_only_effect_does_not_withhold_program_fix(fixer_workspace):
    assert fixer_workspace.get_fix("chmdo -R 755 site", "mkdir site") == "chmod -R 755 site"
